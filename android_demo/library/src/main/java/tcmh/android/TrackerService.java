package tcmh.android;

import android.app.Notification;
import android.app.NotificationManager;
import android.app.Service;
import android.content.Context;
import android.content.Intent;
import android.os.Handler;
import android.os.IBinder;
import android.os.Looper;
import android.os.SystemClock;
import java.io.IOException;
import tcmh.core.ModelSpec;
import tcmh.core.SensingPolicy;
import tcmh.core.SensorKind;
import tcmh.core.Transition;

/** The tracker's foreground service, without which Android gives a background app no sensors. Use Tracker. */
public final class TrackerService extends Service {
    private static final Handler MAIN_THREAD = new Handler(Looper.getMainLooper());
    private static final long RETRY_DELAY_MS = 300_000;
    /** The service, from when it is in the foreground until it is told to stop. Main thread only. */
    private static TrackerService running;

    private final Runnable retry = () -> resume(this);
    private TrackerState state;
    private MeteredWakeLock wakeLock;
    private TfliteModel model;
    /** Null while the service waits to retry. */
    private PlanRunner runner;
    /** On the elapsed-realtime clock. */
    private long earliestStartMs;
    private Transition latest = Transition.unknown(0);
    private String problem;

    private final SensingPolicy.Listener relay = new SensingPolicy.Listener() {
        @Override
        public void onTransition(Transition transition) {
            wakeLock.post(MAIN_THREAD, () -> {
                latest = transition;
                deliver(TrackerService.this, transition);
                refreshNotification();
            });
        }

        @Override
        public void onProblem(String news) {
            wakeLock.post(MAIN_THREAD, () -> setProblem(news));
        }

        @Override
        public void onNote(String note) {
            Context context = TrackerService.this;
            MAIN_THREAD.post(() -> Problems.callListener(context, listener -> listener.onNote(context, note)));
        }
    };

    /** Starts the service, retries after a failure, or ends the current plan if that is overdue. */
    static void resume(Context context) {
        onMainThread(() -> {
            if (running == null) {
                Problems.runOrReport(context, "Android refused to start the tracker", () -> {
                    TrackerNotification.createChannel(context); // now, while a failure can still cancel the start
                    context.startForegroundService(new Intent(context, TrackerService.class));
                });
            } else if (running.runner != null) {
                running.runner.onAlarm();
            } else if (SystemClock.elapsedRealtime() >= running.earliestStartMs) {
                running.startRunner();
            }
        });
    }

    /** A service that is still on its way stops by itself: Android would crash the app if it were stopped sooner. */
    static void stop(Context context) {
        onMainThread(() -> {
            if (running != null) {
                Problems.runOrLog(running::stopSelf);
                running = null;
            } else {
                endLostRun(context);
            }
        });
    }

    @Override
    public void onCreate() {
        state = TrackerState.of(this);
        wakeLock = new MeteredWakeLock(this, this::onFailure);
    }

    @Override
    public int onStartCommand(Intent intent, int flags, int startId) {
        boolean isForeground = Problems.runOrReport(this, "Android refused to run the tracker",
                () -> startForeground(TrackerNotification.ID, notification()));
        if (!isForeground || !state.isOn()) {
            Problems.runOrLog(() -> stopSelf(startId));
            return START_NOT_STICKY;
        }
        if (running != this) {
            running = this;
            if (runner == null) {
                begin();
            }
        }
        return running == this ? START_STICKY : START_NOT_STICKY;
    }

    @Override
    public void onDestroy() {
        running = null;
        MAIN_THREAD.removeCallbacks(retry);
        closeRunner();
        Problems.runOrLog(() -> WakeAlarm.cancel(this));
        Problems.runOrLog(() -> stopForeground(STOP_FOREGROUND_REMOVE));
    }

    @Override
    public IBinder onBind(Intent intent) {
        return null;
    }

    /** A native crash cannot be caught, so after one the start is postponed, and the app itself can open. */
    private void begin() {
        endLostRun(this);
        if (state.isStarting()) {
            earliestStartMs = SystemClock.elapsedRealtime() + RETRY_DELAY_MS;
            setProblem("the process died while the tracker was starting, so the next attempt is in 5 minutes");
            scheduleRetry();
        } else {
            startRunner();
        }
    }

    private void startRunner() {
        MAIN_THREAD.removeCallbacks(retry);
        state.setStarting(true);
        try {
            if (!new AndroidHardware(this).has(SensorKind.ACCELEROMETER)) {
                throw new IOException("this phone has no accelerometer");
            }
            model = TfliteModel.fromAsset(this, Tracker.MODEL_ASSET);
            setProblem(null);
            runner = new PlanRunner(this, model, wakeLock, relay, this::onFailure);
        } catch (IOException | LinkageError permanent) {
            state.setStarting(false);
            Problems.report(this, "the tracker cannot run", permanent);
            stop(this);
        } catch (RuntimeException error) {
            recover(error);
        }
    }

    /** From any thread. */
    private void onFailure(Throwable error) {
        MAIN_THREAD.post(() -> {
            if (runner != null && running == this) {
                recover(error);
            }
        });
    }

    private void recover(Throwable error) {
        closeRunner();
        state.setStarting(false);
        problem = "the tracker failed, and will retry";
        Problems.report(this, problem, error);
        refreshNotification();
        scheduleRetry();
    }

    private void scheduleRetry() {
        Problems.runOrLog(() -> WakeAlarm.schedule(this, RETRY_DELAY_MS));
        MAIN_THREAD.postDelayed(retry, RETRY_DELAY_MS); // the alarm service may be what failed
    }

    private void closeRunner() {
        if (runner != null) {
            runner.close();
            runner = null;
            state.setStarting(false);
            // Posted, to follow the transitions that are already queued.
            MAIN_THREAD.post(() -> deliver(this, Transition.unknown(System.currentTimeMillis())));
        }
        if (model != null) {
            model.close();
            model = null;
        }
    }

    /** If the process was killed or the phone went off, the listener has yet to hear that knowledge ended there. */
    private static void endLostRun(Context context) {
        long knownUntilMs = TrackerState.of(context).knownUntilMs();
        if (knownUntilMs != 0) {
            deliver(context, Transition.unknown(knownUntilMs));
        }
    }

    private static void deliver(Context context, Transition transition) {
        TrackerState state = TrackerState.of(context);
        boolean isKnown = !transition.family.equals(ModelSpec.UNKNOWN);
        if (isKnown || state.knownUntilMs() != 0) {
            Problems.callListener(context, listener -> listener.onTransition(context, transition));
        }
        state.setKnownUntilMs(isKnown ? System.currentTimeMillis() : 0);
    }

    private void setProblem(String news) {
        problem = news;
        Problems.report(this, news);
        refreshNotification();
    }

    private void refreshNotification() {
        if (running == this) {
            Problems.runOrReport(this, "Android refused to update the notification",
                    () -> getSystemService(NotificationManager.class).notify(TrackerNotification.ID, notification()));
        }
    }

    /** Android crashes an app whose service shows no notification, so a failure to decorate it is only reported. */
    private Notification notification() {
        Notification.Builder builder = TrackerNotification.builder(this, latest, problem);
        Problems.runOrReport(this, "the notification has no actions",
                () -> TrackerNotification.addActions(this, builder));
        Problems.callListener(this, listener -> listener.onNotification(this, latest, builder));
        return builder.build();
    }

    private static void onMainThread(Runnable task) {
        if (Looper.getMainLooper().isCurrentThread()) {
            task.run();
        } else {
            MAIN_THREAD.post(task);
        }
    }
}
