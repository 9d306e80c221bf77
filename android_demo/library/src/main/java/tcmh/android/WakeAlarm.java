package tcmh.android;

import android.app.AlarmManager;
import android.content.Context;
import android.os.SystemClock;

/** The tracker's only alarm. It is inexact, so it needs no permission at any API level, and it fires in Doze. */
final class WakeAlarm {
    private WakeAlarm() {}

    /** Replaces the alarm with one that fires after `delayMs`: up to 75% later, or when App Standby allows. */
    static void schedule(Context context, long delayMs) {
        context.getSystemService(AlarmManager.class).setAndAllowWhileIdle(AlarmManager.ELAPSED_REALTIME_WAKEUP,
                SystemClock.elapsedRealtime() + delayMs, TrackerReceiver.intent(context, TrackerReceiver.WAKE));
    }

    static void cancel(Context context) {
        context.getSystemService(AlarmManager.class).cancel(TrackerReceiver.intent(context, TrackerReceiver.WAKE));
    }
}
