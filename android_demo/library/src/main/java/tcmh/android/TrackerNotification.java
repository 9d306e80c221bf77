package tcmh.android;

import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.content.Context;
import android.content.Intent;
import tcmh.core.Transition;

/** What Android requires a foreground service to show: here the mode, and a Stop button. */
final class TrackerNotification {
    static final int ID = 0x74636d68; // "tcmh", so as not to meet one of the app's own
    private static final String CHANNEL = "tcmh";
    private static final String TITLE = "Travel detection";

    private TrackerNotification() {}

    static void createChannel(Context context) {
        NotificationManager manager = context.getSystemService(NotificationManager.class);
        if (manager.getNotificationChannel(CHANNEL) == null) { // the app may have made it, under a name of its own
            manager.createNotificationChannel(
                    new NotificationChannel(CHANNEL, TITLE, NotificationManager.IMPORTANCE_LOW));
        }
    }

    static Notification.Builder builder(Context context, Transition latest, String problem) {
        return new Notification.Builder(context, CHANNEL)
                .setSmallIcon(android.R.drawable.ic_menu_compass)
                .setOngoing(true)
                .setContentTitle(TITLE)
                .setContentText(problem == null ? latest.describe() : problem);
    }

    static void addActions(Context context, Notification.Builder builder) {
        PendingIntent stop = TrackerReceiver.intent(context, TrackerReceiver.STOP);
        builder.addAction(new Notification.Action.Builder(null, "Stop", stop).build());
        Intent open = context.getPackageManager().getLaunchIntentForPackage(context.getPackageName());
        if (open != null) {
            builder.setContentIntent(PendingIntent.getActivity(context, 0, open, PendingIntent.FLAG_IMMUTABLE));
        }
    }
}
