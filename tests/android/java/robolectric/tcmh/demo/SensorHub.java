package tcmh.demo;

import static org.robolectric.Shadows.shadowOf;

import android.hardware.Sensor;
import android.hardware.SensorEvent;
import android.hardware.SensorEventListener;
import android.hardware.SensorManager;
import android.hardware.TriggerEventListener;
import android.os.Handler;
import android.os.Looper;
import android.os.SystemClock;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.robolectric.annotation.Implementation;
import org.robolectric.annotation.Implements;
import org.robolectric.shadows.SensorEventBuilder;
import org.robolectric.shadows.ShadowPowerManager;
import org.robolectric.shadows.ShadowSensorManager;
import tcmh.core.SampleSink;
import tcmh.core.SensorKind;
import tcmh.replay.Trace;

/** Sensors under Android's rules: without a wake lock, a sample is lost unless it waits in a FIFO for a flush. */
@Implements(SensorManager.class)
public class SensorHub extends ShadowSensorManager {
    private static final int TICK_MS = 100;

    private record Sample(SensorKind kind, double timeS, float[] values) {}

    /** By the type of each sensor that is on. */
    final Map<Integer, Integer> periodsUs = new HashMap<>();
    TriggerEventListener armed;
    long wakeLockMs;
    /** If positive, a listener gets ten samples at this rate as soon as it registers. */
    double rateOnRegistrationHz;
    private final List<SensorEvent> fifo = new ArrayList<>();
    private boolean isBatching;

    /** Lets time pass, while the sensors that are on deliver the trace in a loop. */
    void live(Phone phone, String traceName, double seconds) throws IOException {
        List<Sample> samples = read(traceName);
        double firstS = samples.get(0).timeS;
        long loopMs = 1000 * (long) (samples.get(samples.size() - 1).timeS - firstS);
        for (long passedMs = 0; passedMs < 1000 * seconds; passedMs += TICK_MS) {
            boolean isAwake = ShadowPowerManager.getLatestWakeLock() != null
                    && ShadowPowerManager.getLatestWakeLock().isHeld();
            wakeLockMs += isAwake ? TICK_MS : 0;
            for (Sample sample : periodsUs.isEmpty() ? List.<Sample>of() : samples) {
                double inTickMs = 1000 * (sample.timeS - firstS) - passedMs % loopMs;
                Sensor sensor = phone.sensors.get(sample.kind);
                if (0 <= inTickMs && inTickMs < TICK_MS && sensor != null && periodsUs.containsKey(sensor.getType())) {
                    SensorEvent event = SensorEventBuilder.newBuilder(sensor, sample.values)
                            .setTimestamp(SystemClock.elapsedRealtimeNanos() + Math.round(1e6 * inTickMs)).build();
                    if (isBatching && sensor.getFifoReservedEventCount() > 0) {
                        fifo.add(event);
                    } else if (isAwake) {
                        sendSensorEventToListeners(event, sensor);
                    }
                }
            }
            shadowOf(Looper.getMainLooper()).idleFor(Duration.ofMillis(TICK_MS));
            phone.settle();
            phone.settle();
        }
    }

    void trigger(Phone phone) {
        TriggerEventListener listener = armed;
        armed = null;
        listener.onTrigger(null);
        phone.settle();
    }

    @Implementation
    @Override
    protected boolean registerListener(
            SensorEventListener listener, Sensor sensor, int periodUs, int latencyUs, Handler handler) {
        Platform.failIfRequested("registerListener");
        if (periodUs < 5000) {
            Platform.requirePermission(31, "HIGH_SAMPLING_RATE_SENSORS");
        }
        periodsUs.put(sensor.getType(), periodUs);
        isBatching = latencyUs > 0;
        for (int index = 0; rateOnRegistrationHz > 0 && index < 10; index++) {
            listener.onSensorChanged(SensorEventBuilder.newBuilder(sensor, new float[3])
                    .setTimestamp(Math.round(1e9 * (1 + index / rateOnRegistrationHz))).build());
        }
        return super.registerListener(listener, sensor, periodUs, latencyUs, handler);
    }

    @Implementation
    @Override
    protected void unregisterListener(SensorEventListener listener) {
        periodsUs.clear();
        fifo.clear();
        super.unregisterListener(listener);
    }

    @Implementation
    @Override
    protected boolean flush(SensorEventListener listener) {
        Platform.failIfRequested("flush");
        fifo.forEach(listener::onSensorChanged);
        fifo.clear();
        return super.flush(listener);
    }

    @Implementation
    protected boolean requestTriggerSensor(TriggerEventListener listener, Sensor sensor) {
        Platform.failIfRequested("requestTriggerSensor");
        armed = listener;
        return true;
    }

    @Implementation
    protected boolean cancelTriggerSensor(TriggerEventListener listener, Sensor sensor) {
        armed = null;
        Platform.failIfRequested("cancelTriggerSensor");
        return true;
    }

    private static List<Sample> read(String traceName) throws IOException {
        List<Sample> samples = new ArrayList<>();
        new Trace(Phone.FOLDER.resolve(traceName)).playTo(new SampleSink() {
            @Override
            public void push(SensorKind kind, double timeS, float[] values) {
                samples.add(new Sample(kind, timeS, values.clone()));
            }

            @Override
            public void flush() {}
        });
        return samples;
    }
}
