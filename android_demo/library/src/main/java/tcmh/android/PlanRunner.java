package tcmh.android;

import android.content.Context;
import android.hardware.Sensor;
import android.hardware.SensorEvent;
import android.hardware.SensorEventListener2;
import android.hardware.TriggerEvent;
import android.hardware.TriggerEventListener;
import android.os.Handler;
import android.os.HandlerThread;
import android.os.SystemClock;
import java.util.Map;
import java.util.function.Consumer;
import tcmh.core.Model;
import tcmh.core.Plan;
import tcmh.core.SensingPolicy;
import tcmh.core.SensorKind;

/** Carries out the sensing policy's plans with Android's sensors, alarm and wake lock, on a thread of its own. */
final class PlanRunner implements SensorEventListener2 {
    private static final long FLUSH_TIMEOUT_MS = 1000;
    /** Under a wake lock a timer ends the plan, and the alarm only restarts a killed process. */
    private static final long BACKUP_ALARM_DELAY_MS = 60_000;
    /** Longer than any buffered plan, so that samples stay in the FIFO until the flush. */
    private static final int BUFFERED_LATENCY_US = 1_800_000_000;

    private final HandlerThread thread = new HandlerThread("tcmh-tracker");
    private final Context context;
    private final Handler handler;
    private final AndroidHardware hardware;
    private final MeteredWakeLock wakeLock;
    private final TrackerState state;
    private final SensingPolicy policy;
    private final Consumer<Throwable> onFailure;
    private final Runnable endPlan = () -> runGuarded(this::step);
    /** Null before the first, and once closed. */
    private Plan plan;
    private long plannedMs;
    private long dueMs;
    private boolean isHolding;
    private boolean isEnding;
    private boolean hasMoved;
    private boolean hasFailed;
    private int awaitedFlushCount;

    private final TriggerEventListener trigger = new TriggerEventListener() {
        @Override
        public void onTrigger(TriggerEvent event) { // on the main thread
            state.addUsage(Usage.MOTION_TRIGGERS, 1);
            post(() -> {
                if (plan != null && plan.awaitsMotion) {
                    hasMoved = true;
                    flushAndEndPlan();
                }
            });
        }
    };

    /** The first exception on the runner's thread goes to `onFailure`, and the runner then waits to be closed. */
    PlanRunner(Context context, Model model, MeteredWakeLock wakeLock, SensingPolicy.Listener listener,
            Consumer<Throwable> onFailure) {
        this.context = context;
        this.wakeLock = wakeLock;
        this.onFailure = onFailure;
        hardware = new AndroidHardware(context);
        state = TrackerState.of(context);
        policy = new SensingPolicy(model, hardware, listener);
        thread.start();
        handler = new Handler(thread.getLooper());
        wakeLock.post(handler, endPlan);
    }

    /** From any thread. An alarm that belongs to an earlier plan does nothing. */
    void onAlarm() {
        post(() -> {
            if (plan != null && !isHolding && SystemClock.elapsedRealtime() >= dueMs) {
                flushAndEndPlan();
            }
        });
    }

    @Override
    public void onSensorChanged(SensorEvent event) {
        try { // not runGuarded, whose lambda would allocate for each sample
            policy.push(AndroidHardware.kindOf(event.sensor), event.timestamp / 1e9, event.values);
        } catch (RuntimeException | LinkageError error) {
            fail(error);
        }
    }

    @Override
    public void onFlushCompleted(Sensor sensor) {
        if (awaitedFlushCount > 0 && --awaitedFlushCount == 0) {
            handler.post(endPlan);
        }
    }

    @Override
    public void onAccuracyChanged(Sensor sensor, int accuracy) {}

    /** Waits for the thread, so the model may be closed next. */
    void close() {
        handler.post(() -> {
            Problems.runOrLog(this::finishPlan);
            plan = null;
            Problems.runOrLog(() -> hardware.manager.unregisterListener(this));
            setHolding(false);
        });
        SensorFeed.finish(thread);
    }

    private void post(Runnable task) {
        wakeLock.post(handler, () -> runGuarded(task));
    }

    private void runGuarded(Runnable task) {
        try {
            if (!hasFailed) {
                task.run();
            }
        } catch (RuntimeException | LinkageError error) {
            fail(error);
        }
    }

    private void fail(Throwable error) {
        if (!hasFailed) {
            hasFailed = true;
            onFailure.accept(error);
        }
    }

    private void flushAndEndPlan() {
        if (isEnding) {
            return;
        }
        isEnding = true;
        setHolding(true);
        awaitedFlushCount = plan.ratesHz.size();
        boolean isFlushing = plan.isLook() && hardware.manager.flush(this);
        handler.postDelayed(endPlan, isFlushing ? FLUSH_TIMEOUT_MS : 0);
    }

    private void step() {
        Plan before = plan;
        finishPlan();
        plan = policy.next(hasMoved);
        hasMoved = false;
        plannedMs = SystemClock.elapsedRealtime();
        long durationMs = Math.round(1000 * plan.durationS);
        dueMs = plannedMs + durationMs;
        if (before == null || !plan.continues(before)) {
            hardware.manager.unregisterListener(this);
            int latencyUs = plan.needsWakeLock ? 0 : BUFFERED_LATENCY_US;
            for (Map.Entry<SensorKind, Integer> rate : plan.ratesHz.entrySet()) {
                Sensor sensor = hardware.sensor(rate.getKey());
                hardware.manager.registerListener(this, sensor, 1_000_000 / rate.getValue(), latencyUs, handler);
            }
        }
        if (plan.awaitsMotion) {
            hardware.armSignificantMotion(trigger);
        }
        if (plan.needsWakeLock) {
            handler.postDelayed(endPlan, durationMs);
        }
        WakeAlarm.schedule(context, durationMs + (plan.needsWakeLock ? BACKUP_ALARM_DELAY_MS : 0));
        if (before != null) { // the model and every system service have now been called
            state.setStarting(false);
        }
        state.noteAlive();
        setHolding(plan.needsWakeLock);
    }

    private void finishPlan() {
        handler.removeCallbacks(endPlan);
        awaitedFlushCount = 0;
        isEnding = false;
        if (plan != null) {
            for (SensorKind sensor : plan.ratesHz.keySet()) {
                state.addUsage(sensor.id, (SystemClock.elapsedRealtime() - plannedMs) / 1e3);
            }
            if (plan.awaitsMotion) {
                hardware.manager.cancelTriggerSensor(trigger, hardware.significantMotion());
            }
        }
    }

    private void setHolding(boolean shouldHold) {
        if (shouldHold) {
            wakeLock.hold(); // also renews the timeout
        }
        if (isHolding) {
            wakeLock.release();
        }
        isHolding = shouldHold;
    }
}
