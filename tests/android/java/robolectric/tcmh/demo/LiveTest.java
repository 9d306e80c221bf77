package tcmh.demo;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.Manifest;
import android.app.NotificationManager;
import android.app.usage.UsageStatsManager;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.os.Build;
import java.nio.file.Files;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.shadows.ShadowPowerManager;
import org.robolectric.util.ReflectionHelpers;
import tcmh.core.SensorKind;
import tcmh.core.Transition;

@RunWith(RobolectricTestRunner.class)
public class LiveTest {
    @Test
    public void tripShowsItsModesAndSurvivesRotation() throws Exception {
        Phone phone = new Phone(SensorKind.values()).onLivePage();
        assertEquals("Ready", phone.text(R.id.mode));
        phone.screenshot("ready");
        phone.tap(R.id.start);
        assertEquals("Listening", phone.text(R.id.mode));
        assertNotNull(shadowOf(phone.service.get()).getLastForegroundNotification());
        phone.play("trip.bin");

        String mode = wording(phone);
        assertEquals(mode, phone.text(R.id.mode));
        assertEquals(mode, shadowOf(phone.notification()).getContentTitle());
        assertEquals(phone.app.spec.labels.size(), phone.rows(R.id.probabilities).size());
        assertEquals(100, shownRateHz(phone, "Gyroscope"), 0.5);
        assertEquals(50, shownRateHz(phone, "Magnetometer"), 0.5);
        assertEquals(199, phone.app.trip.durationS, 1.01);
        Map<String, String> times = phone.rows(R.id.mode_times);
        phone.screenshot("live");
        for (String change : List.of("night", "land")) {
            RuntimeEnvironment.setQualifiers("+" + change);
            phone.screen.configurationChange().visible();
            phone.settle();
            assertEquals(mode, phone.text(R.id.mode));
            assertEquals(times, phone.rows(R.id.mode_times));
            phone.screenshot("live-" + change);
        }

        phone.tap(R.id.start);
        assertEquals("Stopped", phone.text(R.id.mode));
        assertEverythingIsReleased(phone);
        Files.writeString(Phone.FOLDER.resolve("times.json"), new JSONObject(phone.app.trip.secondsByMode).toString());
    }

    @Test
    public void serviceGoesOnWithoutTheActivityUntilStoppedFromItsNotification() throws Exception {
        Phone phone = new Phone(SensorKind.values()).onLivePage();
        phone.tap(R.id.start);
        phone.screen.pause().stop().destroy();
        phone.play("short.bin");
        assertTrue(ShadowPowerManager.getLatestWakeLock().isHeld());
        phone.open();
        phone.onLivePage();
        assertEquals(wording(phone), phone.text(R.id.mode));
        phone.notification().actions[0].actionIntent.send();
        phone.settle();
        assertEquals("Start", phone.text(R.id.start));
        assertEverythingIsReleased(phone);
    }

    @Test
    public void accelerometerAloneAndNoNotificationsAreEnough() throws Exception {
        Phone phone = new Phone(SensorKind.ACCELEROMETER).onLivePage();
        shadowOf(phone.app.getSystemService(NotificationManager.class)).setNotificationsEnabled(false);
        phone.tap(R.id.start);
        if (Build.VERSION.SDK_INT >= 33) {
            String[] asked = shadowOf(phone.screen.get()).getLastRequestedPermission().requestedPermissions;
            assertEquals(List.of(Manifest.permission.POST_NOTIFICATIONS), List.of(asked));
            phone.screen.get().onRequestPermissionsResult(0, asked, new int[] {PackageManager.PERMISSION_DENIED});
        }
        phone.play("short.bin");
        assertEquals(wording(phone), phone.text(R.id.mode));
        assertNotNull(phone.text(R.id.no_notifications));
        Map<String, String> facts = phone.rows(R.id.phone_facts);
        assertEquals("from the accelerometer", facts.get("Linear acceleration"));
        for (String sensor : List.of("Gyroscope", "Magnetometer", "Pressure")) {
            assertEquals("absent", facts.get(sensor));
        }
    }

    @Test
    public void modeBecomesUnknownWhenSensorsStop() throws Exception {
        Phone phone = new Phone(SensorKind.values()).onLivePage();
        phone.tap(R.id.start);
        phone.play("short.bin");
        phone.pass(11);
        assertEquals("Unknown", phone.text(R.id.mode));
        assertEquals("Unknown", shadowOf(phone.notification()).getContentTitle());
        assertEquals("The sensors are not delivering.", phone.text(R.id.mode_detail));
    }

    @Test
    public void slowAccelerationIsNamed() throws Exception {
        Phone phone = new Phone(SensorKind.ACCELEROMETER).onLivePage();
        phone.tap(R.id.start);
        phone.play("slow.bin");
        assertTrue(phone.text(R.id.mode_detail).startsWith("Acceleration was logged at 5 Hz"));
    }

    @Test
    public void accelerationInGIsNamedAndKillsNothing() throws Exception {
        Phone phone = new Phone(SensorKind.ACCELEROMETER).onLivePage();
        phone.tap(R.id.start);
        phone.play("in-g.bin");
        assertTrue(phone.text(R.id.mode_detail).startsWith("Total acceleration is implausible"));
        phone.tap(R.id.start);
        assertEverythingIsReleased(phone);
    }

    @Test
    public void sensorThatIsLeftOutIsNamed() throws Exception {
        Phone phone = new Phone(SensorKind.values()).onLivePage();
        phone.tap(R.id.start);
        phone.play("dead-gyroscope.bin");
        assertEquals("Gyroscope is left out where it reads only zeros.", phone.text(R.id.notes));
    }

    @Test
    public void phoneWithoutAccelerationSaysSo() {
        Phone phone = new Phone(SensorKind.PRESSURE).onLivePage();
        phone.tap(R.id.start);
        assertTrue(phone.text(R.id.problem).contains("no accelerometer"));
        assertEverythingIsReleased(phone);
    }

    @Test
    public void selfTestShowsParityAndSharesADeviceReportWithoutTravelData() throws Exception {
        Phone phone = new Phone(SensorKind.ACCELEROMETER);
        ReflectionHelpers.setField(phone.sensors.get(SensorKind.ACCELEROMETER), "mFifoReservedEventCount", 300);
        Platform.failingCall = "startForegroundService";
        phone.tap(R.id.track);
        Platform.failingCall = null;
        phone.tap(R.id.track);
        phone.tap(R.id.track);
        phone.sensorManager.live(phone, "short.bin", 6);
        phone.tap(R.id.track);
        assertEquals(1, phone.app.diary.legs(System.currentTimeMillis()).size());
        Platform.standbyBucket = UsageStatsManager.STANDBY_BUCKET_FREQUENT;
        phone.tap(R.id.self_test_tab);
        phone.sensorManager.rateOnRegistrationHz = 47.5;
        phone.tap(R.id.run_self_test);
        phone.await("tcmh-self-test");
        phone.screen.recreate();
        assertEquals("Passed", phone.text(R.id.verdict));
        assertTrue(phone.rows(R.id.results).get("Golden window 1").startsWith("differs by 0.0"));
        assertTrue(phone.rows(R.id.results).get("Median inference").endsWith(" ms"));
        phone.screenshot("self-test");

        while (shadowOf(phone.app).peekNextStartedActivity() != null) { // the permission prompts
            shadowOf(phone.app).getNextStartedActivity();
        }
        phone.tap(R.id.share_report);
        Intent share = shadowOf(phone.app).getNextStartedActivity().getParcelableExtra(Intent.EXTRA_INTENT);
        String report = share.getStringExtra(Intent.EXTRA_TEXT);
        assertEquals(phone.text(R.id.device_report), report);
        for (String expected : List.of("API " + Build.VERSION.SDK_INT, "Inference: median",
                "Standby bucket: " + (Build.VERSION.SDK_INT >= 28 ? "frequent" : "active"), "gyroscope: absent",
                "accelerometer: 47.5 Hz, FIFO 300 reserved", LocalDate.now() + ": wake lock 0.1 min, wake-ups 0",
                "problem (1 times): Android refused to start", LocalDate.now().minusDays(6) + ": wake lock 0.0")) {
            assertTrue(report, report.contains(expected));
        }
        assertTrue(report, phone.app.spec.labels.stream().noneMatch(report::contains));
    }

    private static String wording(Phone phone) {
        return Modes.title(Transition.describe(phone.app.trip.latest.mode, phone.app.trip.latest.family));
    }

    private static double shownRateHz(Phone phone, String sensor) {
        return Double.parseDouble(phone.rows(R.id.phone_facts).get(sensor).replace(" Hz", ""));
    }

    private static void assertEverythingIsReleased(Phone phone) {
        assertNull(phone.service);
        assertNull(phone.notification());
        assertEquals(List.of(), phone.sensorManager.getListeners());
        assertFalse(ShadowPowerManager.getLatestWakeLock().isHeld());
    }
}
