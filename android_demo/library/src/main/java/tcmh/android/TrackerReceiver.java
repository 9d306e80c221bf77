package tcmh.android;

import android.app.PendingIntent;
import android.content.BroadcastReceiver;
import android.content.Context;
import android.content.Intent;

/** Takes the alarm and the notification's Stop, and resumes after a reboot or an update. */
public final class TrackerReceiver extends BroadcastReceiver {
    static final String WAKE = "tcmh.WAKE";
    static final String STOP = "tcmh.STOP";

    static PendingIntent intent(Context context, String action) {
        Intent intent = new Intent(context, TrackerReceiver.class).setAction(action);
        return PendingIntent.getBroadcast(context, 0, intent, PendingIntent.FLAG_IMMUTABLE);
    }

    @Override
    public void onReceive(Context context, Intent intent) {
        if (STOP.equals(intent.getAction())) {
            Tracker.stop(context);
        } else if (Tracker.isOn(context)) {
            if (WAKE.equals(intent.getAction())) {
                TrackerState.of(context).addUsage(Usage.ALARMS, 1);
            }
            TrackerService.resume(context);
        }
    }
}
