package tcmh.demo;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.app.AlarmManager;
import android.app.Notification;
import android.app.NotificationManager;
import android.app.Service;
import android.app.usage.UsageStatsManager;
import android.content.Context;
import android.content.Intent;
import android.hardware.Sensor;
import android.os.Build;
import android.os.Handler;
import java.io.File;
import java.nio.file.Files;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.shadows.ShadowAlarmManager;
import org.robolectric.shadows.ShadowPowerManager;
import org.robolectric.shadows.ShadowSensor;
import org.robolectric.util.ReflectionHelpers;
import tcmh.android.Tracker;
import tcmh.android.TrackerService;
import tcmh.core.SensorKind;
import tcmh.core.Transition;

@RunWith(RobolectricTestRunner.class)
public class TrackerTest {
    private static List<Transition> transitions = new ArrayList<>();
    private static List<String> problems = new ArrayList<>();
    private static String problem;

    public static final class Thrower implements Tracker.Listener {
        @Override
        public void onTransition(Context context, Transition transition) {
            throw new IllegalStateException(transition.toString());
        }
    }

    public static final class Recorder implements Tracker.Listener {
        @Override
        public void onTransition(Context context, Transition transition) {
            assertTrue(context.getMainLooper().isCurrentThread());
            transitions.add(transition);
        }

        @Override
        public void onProblem(Context context, String news) {
            problem = news;
            problems.add(String.valueOf(news));
        }

        @Override
        public void onNotification(Context context, Transition latest, Notification.Builder notification) {
            notification.setContentTitle("Mine");
        }
    }

    private Phone phone;
    private SensorHub hub;
    private ShadowAlarmManager alarms;

    @Before
    public void unpack() {
        transitions.clear();
        problem = null;
        phone = new Phone(false, SensorKind.values());
        hub = phone.sensorManager;
        hub.addSensor(ShadowSensor.newInstance(Sensor.TYPE_SIGNIFICANT_MOTION));
        alarms = shadowOf(phone.app.getSystemService(AlarmManager.class));
    }

    @After
    public void stoppingReleasesEverything() {
        Tracker.stop(phone.app);
        phone.settle();
        phone.settle();
        assertNull(phone.tracker);
        assertNull(phone.notification());
        assertNull(hub.armed);
        assertEquals(Map.of(), hub.periodsUs);
        assertEquals(List.of(), alarms.getScheduledAlarms());
        assertFalse(ShadowPowerManager.getLatestWakeLock() != null && isAwake());
        assertTrue(transitions.isEmpty() || latest().family.equals("unknown"));
    }

    @Test
    public void restingPhoneSleepsUntilSignificantMotion() throws Exception {
        long beforeMs = System.currentTimeMillis();
        start();
        assertEquals(Map.of(Sensor.TYPE_ACCELEROMETER, 40_000), hub.periodsUs);
        hub.live(phone, "still.bin", 60);
        assertEquals(List.of("still"), families());
        // Dated back by simulated time, which the wall clock does not follow.
        assertTrue(beforeMs - 60_000 < latest().timeMs && latest().timeMs <= System.currentTimeMillis());
        assertEquals("Mine", shadowOf(phone.notification()).getContentTitle());
        assertEquals("still", shadowOf(phone.notification()).getContentText());
        assertEquals(Map.of(), hub.periodsUs);
        assertFalse(isAwake());

        hub.trigger(phone);
        assertTrue(isAwake());
        hub.live(phone, "short.bin", 25);
        assertNotEquals("still", latest().family);
        phone.notification().actions[0].actionIntent.send();
        phone.settle();
        assertFalse(Tracker.isOn(phone.app));
        assertEquals(hub.wakeLockMs / 1e3, Tracker.usage(phone.app, LocalDate.now()).wakeLockS(), 0.5);
        assertEquals(hub.wakeLockMs / 1e3, usageS(SensorKind.ACCELEROMETER), 0.5);
    }

    @Test
    public void fifoSparesTheWakeLock() throws Exception {
        ReflectionHelpers.setField(phone.sensors.get(SensorKind.ACCELEROMETER), "mFifoReservedEventCount", 3000);
        start();
        hub.live(phone, "still.bin", 60);
        assertEquals(List.of("still"), families());
        assertEquals(1, Tracker.usage(phone.app, LocalDate.now()).getAlarmCount());
        assertEquals(5.6, hub.wakeLockMs / 1e3, 0.4); // the first look alone
    }

    @Test
    public void standbyBucketIsReadSoThatNoAlarmIsWasted() throws Exception {
        Platform.standbyBucket = UsageStatsManager.STANDBY_BUCKET_RARE;
        start();
        hub.live(phone, "still.bin", 7);
        phone.pass(60);
        hub.live(phone, "still.bin", 7);
        assertEquals(Build.VERSION.SDK_INT >= 28 ? 0 : 1, Tracker.usage(phone.app, LocalDate.now()).getAlarmCount());
        hub.trigger(phone);
        hub.live(phone, "short.bin", 25);
        assertNotEquals("still", latest().family);
    }

    @Test
    public void exceptionFromAnySystemServiceBecomesAProblemAndTheTrackerRecovers() throws Exception {
        ReflectionHelpers.setField(phone.sensors.get(SensorKind.ACCELEROMETER), "mFifoReservedEventCount", 3000);
        List<String> calls = new ArrayList<>(List.of("getNotificationChannel", "startForegroundService",
                "startForeground", "getBroadcast", "notify", "acquire", "registerListener", "setAndAllowWhileIdle",
                "requestTriggerSensor", "flush", "cancelTriggerSensor"));
        if (Build.VERSION.SDK_INT >= 28) {
            calls.add("getAppStandbyBucket");
        }
        for (String call : calls) {
            problems.clear();
            Platform.failingCall = call;
            start();
            hub.live(phone, "still.bin", 6);
            if (hub.armed != null) {
                hub.trigger(phone);
            }
            hub.live(phone, "still.bin", 0.3);
            assertTrue(call + problems, problems.stream().anyMatch(text -> text.endsWith("injected into " + call)));

            Platform.failingCall = null;
            start();
            hub.live(phone, "still.bin", 6);
            assertEquals(call, "still", latest().family);
            stoppingReleasesEverything();
        }
    }

    @Test
    public void failedTrackerReleasesItsResourcesAndRetriesByItself() throws Exception {
        start();
        Platform.failingCall = "setAndAllowWhileIdle";
        hub.live(phone, "still.bin", 7);
        assertEquals(List.of("still", "unknown"), families());
        assertEquals(Map.of(), hub.periodsUs);
        assertFalse(isAwake());
        Platform.failingCall = null;
        phone.pass(295);
        hub.live(phone, "still.bin", 11);
        assertEquals(List.of("still", "unknown", "still"), families());
        assertNull(problem);
    }

    @Test
    public void crashWhileStartingIsNotRepeatedOnLaunch() throws Exception {
        start();
        for (int launch = 0; launch < 2; launch++) {
            kill();
            start();
            start();
            assertTrue(problem, problem.contains("died while the tracker was starting"));
            assertEquals(Map.of(), hub.periodsUs);
        }
        phone.pass(300);
        hub.live(phone, "still.bin", 7);
        assertEquals(List.of("still"), families());
        assertNull(problem);
    }

    @Test
    public void throwingListenerAndCorruptStateCrashNothing() throws Exception {
        Files.writeString(new File(phone.app.getNoBackupFilesDir(), "tcmh-tracker.properties").toPath(),
                "known_until_ms=x\nusage." + LocalDate.now() + ".wake_lock=y\nlistener=\\u12");
        ReflectionHelpers.setStaticField(Class.forName("tcmh.android.TrackerState"), "loaded", null);
        Tracker.start(phone.app, Thrower.class);
        phone.settle();
        hub.live(phone, "still.bin", 7);
        assertEquals("still", shadowOf(phone.notification()).getContentText());
        assertEquals(Map.of("the listener threw java.lang.IllegalStateException", 1),
                Tracker.usage(phone.app, LocalDate.now()).getProblemCounts());
    }

    @Test
    public void doublesRefuseAnExactAlarmOnApi31To33() {
        AlarmManager manager = phone.app.getSystemService(AlarmManager.class);
        AlarmManager.OnAlarmListener listener = () -> {};
        boolean isRefused = false;
        try {
            manager.setExact(AlarmManager.ELAPSED_REALTIME_WAKEUP, Long.MAX_VALUE / 2, "tag", listener, null);
            manager.cancel(listener);
        } catch (SecurityException refusal) {
            isRefused = true;
        }
        assertEquals(31 <= Build.VERSION.SDK_INT && Build.VERSION.SDK_INT <= 33, isRefused);
    }

    @Test
    public void killedProcessAndRebootResumeAndOwnUpToTheGap() throws Exception {
        start();
        hub.live(phone, "still.bin", 7);
        kill();
        assertEquals(Service.START_STICKY, phone.startTracker(null));
        phone.settle();
        hub.live(phone, "still.bin", 7);
        kill();
        phone.app.sendBroadcast(new Intent(Intent.ACTION_BOOT_COMPLETED));
        phone.settle();
        phone.settle();
        hub.live(phone, "still.bin", 7);
        assertEquals(List.of("still", "unknown", "still", "unknown", "still"), families());
        assertEquals(3 * 5.6, usageS(SensorKind.ACCELEROMETER), 0.5);

        kill();
        Tracker.stop(phone.app);
        assertEquals("unknown", latest().family);
        phone.settle();
        phone.app.sendBroadcast(new Intent(Intent.ACTION_BOOT_COMPLETED));
        phone.settle();
        assertNull(shadowOf(phone.app).getNextStartedService());
    }

    @Test
    public void stopBeforeTheServiceIsUpStillPutsItInTheForeground() {
        Tracker.start(phone.app, Recorder.class);
        Tracker.stop(phone.app);
        assertEquals(Service.START_NOT_STICKY, phone.startTracker(shadowOf(phone.app).getNextStartedService()));
        assertNotNull(shadowOf(phone.tracker.get()).getLastForegroundNotification());
    }

    @Test
    public void startInTheBackgroundIsRefusedFromApi31() {
        Platform.isInBackground = true;
        start();
        boolean isRefused = Build.VERSION.SDK_INT >= 31;
        assertEquals(isRefused ? "Android refused to start the tracker: in the background" : null, problem);
        assertEquals(isRefused, phone.tracker == null);

        Platform.isInBackground = false;
        start();
        assertNull(problem);
        assertNotNull(phone.tracker);
    }

    @Test
    public void slowWrongOrMissingAccelerometerIsNamed() throws Exception {
        start();
        hub.live(phone, "slow.bin", 18);
        assertTrue(problem, problem.contains("5 Hz"));
        assertFalse(isAwake());
        Tracker.stop(phone.app);
        phone.settle();
        start();
        hub.live(phone, "in-g.bin", 18);
        assertTrue(problem, problem.contains("implausible"));
        Tracker.stop(phone.app);
        phone.settle();
        hub.removeSensor(phone.sensors.get(SensorKind.ACCELEROMETER));
        start();
        assertTrue(problem.contains("no accelerometer"));
    }

    @Test
    public void listenerThatCannotBeMadeAnewIsRefusedAtOnce() {
        Tracker.Listener lambda = (context, transition) -> {};
        assertThrows(IllegalArgumentException.class, () -> Tracker.start(phone.app, lambda.getClass()));
        assertFalse(Tracker.isOn(phone.app));
    }

    private void start() {
        Tracker.start(phone.app, Recorder.class);
        phone.settle();
    }

    /** No onDestroy: only the files outlive the process. */
    private void kill() throws ClassNotFoundException {
        Object runner = ReflectionHelpers.getField(phone.tracker.get(), "runner");
        if (runner != null) {
            ReflectionHelpers.<Handler>getField(runner, "handler").getLooper().quit();
        }
        ReflectionHelpers.<Handler>getStaticField(TrackerService.class, "MAIN_THREAD").removeCallbacksAndMessages(null);
        hub.periodsUs.clear();
        AlarmManager manager = phone.app.getSystemService(AlarmManager.class);
        alarms.getScheduledAlarms().forEach(alarm -> manager.cancel(alarm.operation));
        phone.app.getSystemService(NotificationManager.class).cancelAll();
        ReflectionHelpers.setStaticField(TrackerService.class, "running", null);
        ReflectionHelpers.setStaticField(Class.forName("tcmh.android.TrackerState"), "loaded", null);
        hub.armed = null;
        phone.tracker = null;
    }

    private double usageS(SensorKind sensor) {
        return Tracker.usage(phone.app, LocalDate.now()).sensorS(sensor);
    }

    private static boolean isAwake() {
        return ShadowPowerManager.getLatestWakeLock().isHeld();
    }

    private static Transition latest() {
        return transitions.get(transitions.size() - 1);
    }

    private static List<String> families() {
        return transitions.stream().map(transition -> transition.family).toList();
    }
}
