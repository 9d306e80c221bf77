package tcmh.android;

import android.content.Context;
import android.os.Handler;
import android.os.PowerManager;
import android.os.SystemClock;
import java.util.function.Consumer;

/** One wake lock for many holders, on any threads, whose time goes into the day's usage. */
final class MeteredWakeLock {
    /** Far beyond any look, in case a fault should keep a holder from letting go. */
    private static final long TIMEOUT_MS = 120_000;

    private final PowerManager.WakeLock lock;
    private final TrackerState state;
    private final Consumer<Throwable> onFailure;
    private int holderCount;
    private long meteredMs;

    /** An exception from the power service goes to `onFailure`. */
    MeteredWakeLock(Context context, Consumer<Throwable> onFailure) {
        this.onFailure = onFailure;
        lock = context.getSystemService(PowerManager.class).newWakeLock(PowerManager.PARTIAL_WAKE_LOCK, "tcmh:tracker");
        lock.setReferenceCounted(false);
        state = TrackerState.of(context);
    }

    synchronized void hold() {
        runGuarded(() -> lock.acquire(TIMEOUT_MS));
        meter();
        holderCount++;
    }

    synchronized void release() {
        meter();
        if (--holderCount == 0) {
            runGuarded(lock::release);
        }
    }

    /** Keeps the processor awake until the task has run. */
    void post(Handler handler, Runnable task) {
        hold();
        boolean isQueued = handler.post(() -> {
            try {
                task.run();
            } finally {
                release();
            }
        });
        if (!isQueued) {
            release();
        }
    }

    private void runGuarded(Runnable call) {
        try {
            call.run();
        } catch (RuntimeException error) {
            onFailure.accept(error);
        }
    }

    private void meter() {
        long nowMs = SystemClock.elapsedRealtime();
        if (holderCount > 0) {
            state.addUsage(Usage.WAKE_LOCK, (nowMs - meteredMs) / 1e3);
        }
        meteredMs = nowMs;
    }
}
