package tcmh.demo;

import android.app.Service;
import android.content.Context;
import android.content.Intent;
import android.os.IBinder;
import android.os.PowerManager;
import java.io.IOException;
import java.util.List;
import tcmh.android.SensorFeed;
import tcmh.android.TfliteModel;
import tcmh.core.Prediction;
import tcmh.core.Recognizer;
import tcmh.core.SensorKind;

/** Keeps a trip going with the screen off: Android gives sensors to a background app only through such a service. */
public final class TripService extends Service {
    private static final String ACTION_STOP = "stop";
    private static final String EXTRA_LABEL = "label";
    /** Beyond a window's length: its wait for a late sensor, a batch, and a margin. */
    private static final double STALL_AFTER_S = 5;

    private DemoApp app;
    private ModeNotification notification;
    private PowerManager.WakeLock wakeLock;
    private TfliteModel model;
    private Session session;
    private SensorFeed feed;

    private final Runnable stallAlarm = new Runnable() {
        @Override
        public void run() {
            String refusal = session.refusal;
            app.trip.stall = refusal == null ? getString(R.string.no_data) : Page.sentence(refusal);
            publish();
        }
    };

    /** Begins a new trip, which is recorded unless `label` is null. */
    static void start(Context context, String label) {
        try {
            context.startForegroundService(new Intent(context, TripService.class).putExtra(EXTRA_LABEL, label));
        } catch (IllegalStateException | SecurityException refusal) {
            ((DemoApp) context.getApplicationContext())
                    .report(context.getString(R.string.start_failed, refusal.getMessage()));
        }
    }

    static void stop(Context context) {
        context.stopService(new Intent(context, TripService.class));
    }

    @Override
    public void onCreate() {
        app = (DemoApp) getApplication();
        notification = new ModeNotification(this, new Intent(this, TripService.class).setAction(ACTION_STOP));
        // Without it the processor sleeps, and the sensors' queues overflow.
        wakeLock = getSystemService(PowerManager.class).newWakeLock(PowerManager.PARTIAL_WAKE_LOCK, "tcmh:trip");
        wakeLock.acquire();
    }

    @Override
    public int onStartCommand(Intent intent, int flags, int startId) {
        if (ACTION_STOP.equals(intent.getAction())) {
            stopSelf();
            return START_NOT_STICKY;
        }
        endTrip();
        app.problem = null;
        try {
            notification.startForeground();
            beginTrip(intent.getStringExtra(EXTRA_LABEL));
        } catch (IOException | IllegalStateException | SecurityException error) {
            fail(getString(R.string.start_failed, error.getMessage()));
        }
        return START_NOT_STICKY; // a restart could record a later ride under the old label
    }

    @Override
    public void onDestroy() {
        endTrip();
        wakeLock.release();
        stopForeground(STOP_FOREGROUND_REMOVE);
        app.changed();
    }

    @Override
    public IBinder onBind(Intent intent) {
        return null;
    }

    private void beginTrip(String label) throws IOException {
        Trip trip = new Trip();
        model = app.openModel();
        trip.recording = label == null ? null : app.recordings.create(label);
        Relay relay = new Relay(trip);
        relay.recognizer = new Recognizer(model, relay);
        session = new Session(relay.recognizer, trip.recording, relay);
        feed = new SensorFeed(this, session);
        trip.sensors = feed.sensors();
        app.trip = trip;
        publish();
        if (!trip.sensors.contains(SensorKind.ACCELEROMETER)
                && !trip.sensors.contains(SensorKind.LINEAR_ACCELERATION)) {
            fail(getString(R.string.no_accelerometer));
        }
    }

    private void endTrip() {
        app.mainThread.removeCallbacks(stallAlarm);
        if (feed != null) {
            feed.close();
            feed = null;
            app.trip.isRunning = false;
        }
        if (model != null) {
            model.close();
            model = null;
        }
    }

    private void fail(String problem) {
        app.report(problem);
        stopSelf();
    }

    private void publish() {
        notification.update(app.trip);
        app.mainThread.removeCallbacks(stallAlarm);
        app.mainThread.postDelayed(stallAlarm, Math.round(1000 * (app.spec.signal.windowS + STALL_AFTER_S)));
        app.changed();
    }

    /** Carries one trip's news from the sensor thread to the main thread. */
    private final class Relay implements Recognizer.Listener, Session.FailureListener {
        private final Trip trip;
        Recognizer recognizer;

        Relay(Trip trip) {
            this.trip = trip;
        }

        @Override
        public void onPrediction(Prediction prediction) {
            List<String> notes = recognizer.notes();
            app.mainThread.post(new Runnable() {
                @Override
                public void run() {
                    trip.add(prediction);
                    trip.notes = notes;
                    if (trip.isRunning) {
                        publish();
                    } else {
                        app.changed();
                    }
                }
            });
        }

        @Override
        public void onRecordingFailed(IOException error) {
            fail(getString(R.string.recording_failed, error.getMessage()));
        }
    }
}
