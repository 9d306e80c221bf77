package tcmh.shrunk;

import static org.junit.Assert.assertEquals;
import static org.robolectric.Shadows.shadowOf;

import android.app.Application;
import android.hardware.Sensor;
import android.hardware.SensorManager;
import android.os.Looper;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.Robolectric;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.annotation.Config;
import org.robolectric.shadows.SensorEventBuilder;
import org.robolectric.shadows.ShadowLog;
import org.robolectric.shadows.ShadowLooper;
import org.robolectric.shadows.ShadowSensor;
import org.robolectric.shadows.ShadowSensorManager;
import tcmh.android.TrackerService;
import tcmh.host.Host;

/** Runs Host, the library and the interpreter's classes as R8 left them. */
@RunWith(RobolectricTestRunner.class)
@Config(application = Application.class)
public class ShrunkTest {
    private static final int PERIOD_MS = 40;

    @Test
    public void listenerReceivesTheModelsFirstTransition() {
        Application app = RuntimeEnvironment.getApplication();
        ShadowSensorManager sensors = shadowOf(app.getSystemService(SensorManager.class));
        Sensor accelerometer = ShadowSensor.newInstance(Sensor.TYPE_ACCELEROMETER);
        sensors.addSensor(accelerometer);
        Host.startTracking(app);
        Robolectric.buildService(TrackerService.class).create().startCommand(0, 1);
        Random random = new Random(0);
        for (int timeMs = 0; timeMs < 7000; timeMs += PERIOD_MS) {
            ShadowLooper.getAllLoopers().stream().filter(looper -> looper.getThread().getName().startsWith("tcmh-"))
                    .forEach(looper -> shadowOf(looper).idle());
            float[] values = {0.01f * random.nextFloat(), 0.01f * random.nextFloat(), 9.8f + random.nextFloat() / 100};
            sensors.sendSensorEventToListeners(
                    SensorEventBuilder.newBuilder(accelerometer, values).setTimestamp(1_000_000L * timeMs).build());
            shadowOf(Looper.getMainLooper()).idleFor(Duration.ofMillis(PERIOD_MS));
        }
        assertEquals(ShadowLog.getLogsForTag("tcmh").toString(), List.of("still"),
                ShadowLog.getLogsForTag("travel").stream().map(item -> item.msg).toList());
    }
}
