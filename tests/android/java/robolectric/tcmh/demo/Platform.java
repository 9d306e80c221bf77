package tcmh.demo;

import android.app.AlarmManager;
import android.app.ForegroundServiceStartNotAllowedException;
import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.app.Service;
import android.app.usage.UsageStatsManager;
import android.content.ComponentName;
import android.content.Context;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.content.pm.ServiceInfo;
import android.os.Build;
import android.os.Handler;
import android.os.PowerManager;
import android.os.SystemClock;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.annotation.Implementation;
import org.robolectric.annotation.Implements;
import org.robolectric.annotation.RealObject;
import org.robolectric.shadows.ShadowAlarmManager;
import org.robolectric.shadows.ShadowContextImpl;
import org.robolectric.shadows.ShadowNotificationManager;
import org.robolectric.shadows.ShadowPendingIntent;
import org.robolectric.shadows.ShadowPowerManager;
import org.robolectric.shadows.ShadowService;
import org.robolectric.shadows.ShadowUsageStatsManager;

/** Doubles of the system services that enforce the running API level's permissions and limits, and fail on demand. */
public final class Platform {
    /** The name of the call that throws, or null. */
    static volatile String failingCall;
    /** Whether the app is in the background, with no exemption such as the boot broadcast. */
    static boolean isInBackground;
    static int standbyBucket;

    private Platform() {}

    static void reset() {
        failingCall = null;
        isInBackground = false;
        standbyBucket = UsageStatsManager.STANDBY_BUCKET_ACTIVE;
        Alarms.FIRED_MS.clear();
        Alarms.pendingMs = Long.MAX_VALUE;
    }

    static void failIfRequested(String call) {
        if (call.equals(failingCall)) {
            throw new RuntimeException("injected into " + call);
        }
    }

    /** Throws SecurityException from API level `minApi` on, unless the manifest declares `permission`. */
    static void requirePermission(int minApi, String permission) {
        Context app = RuntimeEnvironment.getApplication();
        try {
            String[] declared = app.getPackageManager()
                    .getPackageInfo(app.getPackageName(), PackageManager.GET_PERMISSIONS).requestedPermissions;
            if (Build.VERSION.SDK_INT >= minApi
                    && !Arrays.asList(declared).contains("android.permission." + permission)) {
                throw new SecurityException("requires " + permission);
            }
        } catch (PackageManager.NameNotFoundException error) {
            throw new AssertionError(error);
        }
    }

    /** Exact alarms need a permission; inexact ones are 75% late, and App Standby defers them from API 28. */
    @Implements(AlarmManager.class)
    public static class Alarms extends ShadowAlarmManager {
        static final List<Long> FIRED_MS = new ArrayList<>();
        private static final Map<Integer, Integer> QUOTA_BY_BUCKET = Map.of(10, 720, 20, 10, 30, 2, 40, 1);
        private static long pendingMs;

        @Implementation
        @Override
        protected void setAndAllowWhileIdle(int type, long triggerMs, PendingIntent operation) {
            failIfRequested("setAndAllowWhileIdle");
            long nowMs = SystemClock.elapsedRealtime();
            if (pendingMs <= nowMs) {
                FIRED_MS.add(pendingMs);
            }
            long delayMs = Math.max(triggerMs - nowMs, 5000);
            pendingMs = nowMs + (delayMs < 10_000 ? delayMs : delayMs * 7 / 4);
            int quota = QUOTA_BY_BUCKET.get(standbyBucket);
            if (Build.VERSION.SDK_INT >= 28 && FIRED_MS.size() >= quota) {
                pendingMs = Math.max(pendingMs, FIRED_MS.get(FIRED_MS.size() - quota) + 3_600_000);
            }
            super.setAndAllowWhileIdle(type, pendingMs, operation);
        }

        @Implementation
        @Override
        protected void setExact(
                int type, long triggerMs, String tag, AlarmManager.OnAlarmListener listener, Handler handler) {
            if (Build.VERSION.SDK_INT < 34) {
                requirePermission(31, "SCHEDULE_EXACT_ALARM");
            }
            super.setExact(type, triggerMs, tag, listener, handler);
        }

        @Implementation
        @Override
        protected void setExact(int type, long triggerMs, PendingIntent operation) {
            requirePermission(31, "SCHEDULE_EXACT_ALARM");
            super.setExact(type, triggerMs, operation);
        }

        @Implementation
        @Override
        protected void setExactAndAllowWhileIdle(int type, long triggerMs, PendingIntent operation) {
            requirePermission(31, "SCHEDULE_EXACT_ALARM");
            super.setExactAndAllowWhileIdle(type, triggerMs, operation);
        }
    }

    /** From API 31 a background app cannot start a foreground service. */
    @Implements(className = "android.app.ContextImpl")
    public static class Contexts extends ShadowContextImpl {
        @Implementation
        @Override
        protected ComponentName startForegroundService(Intent service) {
            failIfRequested("startForegroundService");
            if (isInBackground && Build.VERSION.SDK_INT >= 31) {
                BackgroundStart.refuse();
            }
            return super.startForegroundService(service);
        }
    }

    /** A class of its own, since the exception's class is absent before API 31. */
    private static final class BackgroundStart {
        static void refuse() {
            throw new ForegroundServiceStartNotAllowedException("in the background");
        }
    }

    /** A foreground service needs a channel, a permission from API 28, and a qualified type from API 34. */
    @Implements(Service.class)
    public static class Services extends ShadowService {
        @RealObject
        private Service service;

        @Implementation
        @Override
        protected void startForeground(int id, Notification notification) throws Exception {
            failIfRequested("startForeground");
            requirePermission(28, "FOREGROUND_SERVICE");
            requirePermission(34, "FOREGROUND_SERVICE_HEALTH");
            requirePermission(34, "HIGH_SAMPLING_RATE_SENSORS");
            if (Build.VERSION.SDK_INT >= 34 && getDeclaredType() != ServiceInfo.FOREGROUND_SERVICE_TYPE_HEALTH) {
                throw new AssertionError("the manifest must declare the health type");
            }
            NotificationManager manager = service.getSystemService(NotificationManager.class);
            if (manager.getNotificationChannel(notification.getChannelId()) == null) {
                throw new AssertionError("Android would crash the app: the notification has no channel");
            }
            super.startForeground(id, notification);
        }

        private int getDeclaredType() {
            try {
                return service.getPackageManager().getServiceInfo(new ComponentName(service, service.getClass()), 0)
                        .getForegroundServiceType();
            } catch (PackageManager.NameNotFoundException error) {
                throw new AssertionError(error);
            }
        }
    }

    /** From API 31 a PendingIntent must state its mutability. */
    @Implements(PendingIntent.class)
    public static class PendingIntents extends ShadowPendingIntent {
        @Implementation
        protected static PendingIntent getBroadcast(Context context, int requestCode, Intent intent, int flags) {
            failIfRequested("getBroadcast");
            int mutability = flags & (PendingIntent.FLAG_IMMUTABLE | PendingIntent.FLAG_MUTABLE);
            if (Build.VERSION.SDK_INT >= 31 && mutability == 0) {
                throw new IllegalArgumentException("requires FLAG_IMMUTABLE or FLAG_MUTABLE");
            }
            return ShadowPendingIntent.getBroadcast(context, requestCode, intent, flags);
        }
    }

    @Implements(PowerManager.WakeLock.class)
    public static class WakeLocks extends ShadowPowerManager.ShadowWakeLock {
        @Implementation
        @Override
        protected synchronized void acquire(long timeoutMs) {
            failIfRequested("acquire");
            requirePermission(26, "WAKE_LOCK");
            super.acquire(timeoutMs);
        }
    }

    @Implements(NotificationManager.class)
    public static class Notifications extends ShadowNotificationManager {
        @Implementation
        @Override
        protected NotificationChannel getNotificationChannel(String channelId) {
            failIfRequested("getNotificationChannel");
            return super.getNotificationChannel(channelId);
        }

        @Implementation
        @Override
        protected void notify(int id, Notification notification) {
            failIfRequested("notify");
            super.notify(id, notification);
        }
    }

    @Implements(UsageStatsManager.class)
    public static class UsageStats extends ShadowUsageStatsManager {
        @Implementation(minSdk = 28)
        @Override
        protected int getAppStandbyBucket() {
            failIfRequested("getAppStandbyBucket");
            return standbyBucket;
        }
    }
}
