package tcmh.android;

import android.content.Context;
import android.hardware.Sensor;
import android.hardware.SensorEvent;
import android.hardware.SensorEventListener;
import android.hardware.SensorManager;
import android.os.Handler;
import android.os.HandlerThread;
import android.util.Log;
import java.io.Closeable;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;
import tcmh.core.ImplausibleException;
import tcmh.core.SampleSink;
import tcmh.core.SensorKind;

/** Feeds whichever sensors the phone has to a sink, on a thread of its own, until it is closed. */
public final class SensorFeed implements Closeable {
    private static final int PERIOD_US = 10_000;
    /** Half of what a window waits for a late sensor, so that batching never changes a result. */
    private static final int BATCH_US = 1_000_000;

    private final Set<SensorKind> sensors = EnumSet.noneOf(SensorKind.class);
    private final HandlerThread thread = new HandlerThread("tcmh-sensors");
    private final SensorManager manager;
    private final SampleSink sink;
    private final Handler handler;
    private final SensorEventListener listener = new SensorEventListener() {
        @Override
        public void onSensorChanged(SensorEvent event) {
            try {
                sink.push(AndroidHardware.kindOf(event.sensor), event.timestamp / 1e9, event.values);
            } catch (ImplausibleException error) { // a broken sensor must not kill the app
                Log.w(Tracker.TAG, error.getMessage());
            }
        }

        @Override
        public void onAccuracyChanged(Sensor sensor, int accuracy) {}
    };

    public SensorFeed(Context context, SampleSink sink) {
        this.sink = sink;
        AndroidHardware hardware = new AndroidHardware(context);
        manager = hardware.manager;
        thread.start();
        handler = new Handler(thread.getLooper());
        for (SensorKind kind : SensorKind.values()) {
            Problems.runOrLog(() -> {
                Sensor sensor = hardware.sensor(kind);
                if (sensor != null && manager.registerListener(listener, sensor, PERIOD_US, BATCH_US, handler)) {
                    sensors.add(kind);
                }
            });
        }
    }

    /** Those that the phone has and agreed to deliver. */
    public Set<SensorKind> sensors() {
        return Collections.unmodifiableSet(sensors);
    }

    /** Flushes the sink and waits for that, so the model may be closed next. Never call it from the sink. */
    @Override
    public void close() {
        Problems.runOrLog(() -> manager.unregisterListener(listener));
        handler.post(new Runnable() {
            @Override
            public void run() {
                try {
                    sink.flush();
                } catch (ImplausibleException error) {
                    Log.w(Tracker.TAG, error.getMessage());
                }
            }
        });
        finish(thread);
    }

    /** Lets the thread do what is already due, and waits for it to end. */
    static void finish(HandlerThread thread) {
        thread.quitSafely();
        try {
            thread.join();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
