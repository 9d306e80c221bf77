package tcmh.android;

import android.app.usage.UsageStatsManager;
import android.content.Context;
import android.os.Build;
import android.os.PowerManager;

/** The App Standby buckets, with their alarm quotas in Android's AlarmManagerService. */
enum StandbyBucket {
    ACTIVE(UsageStatsManager.STANDBY_BUCKET_ACTIVE, 720),
    WORKING_SET(UsageStatsManager.STANDBY_BUCKET_WORKING_SET, 10),
    FREQUENT(UsageStatsManager.STANDBY_BUCKET_FREQUENT, 2),
    RARE(UsageStatsManager.STANDBY_BUCKET_RARE, 1),
    /** One alarm a day. */
    RESTRICTED(Integer.MAX_VALUE, 0);

    final int alarmsPerHour;
    private final int maxValue;

    StandbyBucket(int maxValue, int alarmsPerHour) {
        this.maxValue = maxValue;
        this.alarmsPerHour = alarmsPerHour;
    }

    /** Returns the app's bucket; ACTIVE before API 28, which has none. */
    static StandbyBucket getCurrent(Context context) {
        if (Build.VERSION.SDK_INT < Build.VERSION_CODES.P) {
            return ACTIVE;
        }
        int value = context.getSystemService(UsageStatsManager.class).getAppStandbyBucket();
        int index = 0;
        while (values()[index].maxValue < value) {
            index++;
        }
        return values()[index];
    }

    /** Returns whether the user has exempted the app from battery optimization, which lifts the quota. */
    static boolean isExempt(Context context) {
        return context.getSystemService(PowerManager.class).isIgnoringBatteryOptimizations(context.getPackageName());
    }
}
