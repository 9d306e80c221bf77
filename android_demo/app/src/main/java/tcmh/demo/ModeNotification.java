package tcmh.demo;

import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.app.Service;
import android.content.Intent;
import android.os.Build;

/** The foreground service's notification: the mode, and a Stop button. */
final class ModeNotification {
    private static final int ID = 1;
    private static final String CHANNEL = "mode";

    private final Service service;
    private final NotificationManager manager;
    private final Notification.Builder builder;
    private String shown;

    ModeNotification(Service service, Intent stop) {
        this.service = service;
        manager = service.getSystemService(NotificationManager.class);
        manager.createNotificationChannel(
                new NotificationChannel(CHANNEL, service.getString(R.string.live), NotificationManager.IMPORTANCE_LOW));
        Intent open = new Intent(service, MainActivity.class);
        PendingIntent onStop = PendingIntent.getService(service, 0, stop, PendingIntent.FLAG_IMMUTABLE);
        builder = new Notification.Builder(service, CHANNEL)
                .setSmallIcon(R.drawable.wave)
                .setOngoing(true)
                .setContentIntent(PendingIntent.getActivity(service, 0, open, PendingIntent.FLAG_IMMUTABLE))
                .addAction(new Notification.Action.Builder(null, service.getString(R.string.stop), onStop).build());
        if (Build.VERSION.SDK_INT >= Build.VERSION_CODES.S) { // else it appears 10 s late
            builder.setForegroundServiceBehavior(Notification.FOREGROUND_SERVICE_IMMEDIATE);
        }
    }

    /** The service takes its type from the manifest. */
    void startForeground() {
        shown = null;
        service.startForeground(ID, builder.setContentTitle(service.getString(R.string.listening)).build());
    }

    void update(Trip trip) {
        String title = trip.headline(service);
        String text = trip.recording == null
                ? trip.stall
                : service.getString(R.string.recording_as, Recordings.labelOf(trip.recording));
        String content = title + text + manager.areNotificationsEnabled(); // so that it appears once it is allowed
        if (!content.equals(shown)) {
            shown = content;
            manager.notify(ID, builder.setContentTitle(title).setContentText(text).build());
        }
    }
}
