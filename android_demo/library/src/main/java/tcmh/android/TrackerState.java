package tcmh.android;

import android.content.Context;
import android.util.AtomicFile;
import android.util.Log;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Properties;

/** What outlives the process. It is kept out of backups, so that a new phone does not start tracking unasked. */
final class TrackerState {
    static final int USAGE_DAYS = 7;
    private static final String IS_ON = "is_on";
    private static final String IS_STARTING = "is_starting";
    private static final String LISTENER = "listener";
    private static final String KNOWN_UNTIL_MS = "known_until_ms";
    private static final String USAGE = "usage.";
    private static final int MAX_PROBLEMS_A_DAY = 20;
    private static final int MAX_PROBLEM_LENGTH = 200;
    private static final long SAVE_EVERY_MS = 60_000;

    private static TrackerState loaded;

    private final AtomicFile file;
    private final Properties values = new Properties();
    private Tracker.Listener listener;
    private long savedMs;

    private TrackerState(File path) {
        file = new AtomicFile(path);
        try (InputStream in = file.openRead()) {
            values.load(in);
        } catch (FileNotFoundException absent) {
            // The tracker has never been started.
        } catch (IOException | IllegalArgumentException error) {
            Log.e(Tracker.TAG, "cannot read " + path, error);
        }
    }

    static synchronized TrackerState of(Context context) {
        File path = new File(context.getNoBackupFilesDir(), "tcmh-tracker.properties");
        if (loaded == null || !loaded.file.getBaseFile().equals(path)) {
            loaded = new TrackerState(path);
        }
        return loaded;
    }

    synchronized void turnOn(Class<? extends Tracker.Listener> type) {
        if (!type.isInstance(listener)) {
            listener = create(type.getName());
        }
        values.setProperty(LISTENER, type.getName());
        values.setProperty(IS_ON, "true");
        save();
    }

    synchronized void turnOff() {
        values.remove(IS_ON);
        values.remove(IS_STARTING);
        save();
    }

    synchronized boolean isOn() {
        return values.containsKey(IS_ON);
    }

    /** True from a start until the first window has been classified. At launch it means that the process died. */
    synchronized boolean isStarting() {
        return values.containsKey(IS_STARTING);
    }

    synchronized void setStarting(boolean isStarting) {
        if (isStarting != isStarting()) {
            values.compute(IS_STARTING, (key, old) -> isStarting ? "true" : null);
            save();
        }
    }

    /** Throws IllegalArgumentException if an update of the app has taken the class away. */
    synchronized Tracker.Listener listener() {
        if (listener == null) {
            listener = create(values.getProperty(LISTENER, ""));
        }
        return listener;
    }

    /** The last time at which the listener's latest transition was seen to hold; 0 if that was to "unknown". */
    synchronized long knownUntilMs() {
        return (long) getNumber(KNOWN_UNTIL_MS);
    }

    synchronized void setKnownUntilMs(long timeMs) {
        values.setProperty(KNOWN_UNTIL_MS, Long.toString(timeMs));
        save();
    }

    /** Notes that the tracker is alive. It saves only now and then, so a kill can lose a minute of usage. */
    synchronized void noteAlive() {
        long nowMs = System.currentTimeMillis();
        if (knownUntilMs() != 0) {
            values.setProperty(KNOWN_UNTIL_MS, Long.toString(nowMs));
        }
        if (Math.abs(nowMs - savedMs) >= SAVE_EVERY_MS) {
            save();
        }
    }

    synchronized void addUsage(String name, double amount) {
        String key = usagePrefix(LocalDate.now()) + name;
        values.setProperty(key, Double.toString(amount + getNumber(key)));
    }

    synchronized void addProblem(String problem) {
        String text = problem.substring(0, Math.min(problem.length(), MAX_PROBLEM_LENGTH));
        Map<String, Integer> counts = usage(LocalDate.now()).getProblemCounts();
        if (counts.size() < MAX_PROBLEMS_A_DAY || counts.containsKey(text)) {
            addUsage(Usage.PROBLEM_PREFIX + text, 1);
            save();
        }
    }

    synchronized Usage usage(LocalDate day) {
        Map<String, Double> totalByName = new HashMap<>();
        String prefix = usagePrefix(day);
        for (String key : values.stringPropertyNames()) {
            if (key.startsWith(prefix)) {
                totalByName.put(key.substring(prefix.length()), getNumber(key));
            }
        }
        return new Usage(totalByName);
    }

    synchronized void save() {
        String oldest = usagePrefix(LocalDate.now().minusDays(USAGE_DAYS));
        for (Iterator<Object> keys = values.keySet().iterator(); keys.hasNext(); ) {
            String key = (String) keys.next();
            if (key.startsWith(USAGE) && key.compareTo(oldest) < 0) {
                keys.remove();
            }
        }
        savedMs = System.currentTimeMillis();
        FileOutputStream out = null;
        try {
            out = file.startWrite();
            values.store(out, null);
            file.finishWrite(out);
        } catch (IOException error) { // tracking goes on, and the next save tries again
            file.failWrite(out);
            Log.e(Tracker.TAG, "cannot write " + file.getBaseFile(), error);
        }
    }

    /** Returns 0 for a value that is absent or corrupt, which would otherwise throw at every launch. */
    private double getNumber(String key) {
        try {
            return Double.parseDouble(values.getProperty(key, "0"));
        } catch (NumberFormatException corrupt) {
            return 0;
        }
    }

    private static String usagePrefix(LocalDate day) {
        return USAGE + day + ".";
    }

    private static Tracker.Listener create(String className) {
        try {
            return Class.forName(className).asSubclass(Tracker.Listener.class).getConstructor().newInstance();
        } catch (ReflectiveOperationException | ClassCastException error) {
            throw new IllegalArgumentException("the listener must be a public class with a public constructor that "
                    + "takes nothing; got " + className, error);
        }
    }
}
