package tcmh.demo;

import android.app.Application;
import android.os.Handler;
import android.os.Looper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import tcmh.android.TfliteModel;
import tcmh.android.Tracker;
import tcmh.core.ModelSpec;
import tcmh.core.SelfTest;

/** All that the screen shows. It outlives the activity, so rotation loses nothing. Main thread only. */
public final class DemoApp extends Application {
    final Handler mainThread = new Handler(Looper.getMainLooper());
    final List<Runnable> observers = new ArrayList<>();
    /** Null if the model cannot be used, and then `problem` says why. */
    ModelSpec spec;
    Recordings recordings;
    Diary diary;
    /** Why the tracker can tell no mode, or null. */
    String trackerProblem;
    final Set<String> trackerNotes = new LinkedHashSet<>();
    /** The trip in progress, or else the last one; null before the first. */
    Trip trip;
    SelfTest selfTest;
    /** Null until a self-test has finished. */
    String deviceReport;
    boolean isSelfTesting;
    String problem;

    @Override
    public void onCreate() {
        super.onCreate();
        recordings = new Recordings(getFilesDir());
        try (TfliteModel model = openModel()) {
            spec = model.spec();
        } catch (IOException | UnsatisfiedLinkError error) {
            problem = getString(R.string.model_failed, error.getMessage());
        }
        diary = new Diary(getFilesDir(), spec);
    }

    /** An interpreter serves one thread, so each user opens its own. */
    TfliteModel openModel() throws IOException {
        return TfliteModel.fromAsset(this, Tracker.MODEL_ASSET);
    }

    boolean isRunning() {
        return trip != null && trip.isRunning;
    }

    boolean isRecording() {
        return isRunning() && trip.recording != null;
    }

    void changed() {
        for (Runnable observer : observers) {
            observer.run();
        }
    }

    /** May be called from any thread. */
    void report(String message) {
        mainThread.post(new Runnable() {
            @Override
            public void run() {
                problem = message;
                changed();
            }
        });
    }
}
