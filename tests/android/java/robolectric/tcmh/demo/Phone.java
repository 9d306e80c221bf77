package tcmh.demo;

import static org.junit.Assert.assertEquals;
import static org.robolectric.Shadows.shadowOf;

import android.app.Activity;
import android.app.Notification;
import android.app.NotificationManager;
import android.content.Intent;
import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.hardware.Sensor;
import android.hardware.SensorEvent;
import android.hardware.SensorManager;
import android.net.Uri;
import android.os.Looper;
import android.view.View;
import android.view.ViewGroup;
import android.widget.TextView;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.robolectric.Robolectric;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.android.controller.ActivityController;
import org.robolectric.android.controller.ServiceController;
import org.robolectric.shadow.api.Shadow;
import org.robolectric.shadows.SensorEventBuilder;
import org.robolectric.shadows.ShadowAlarmManager;
import org.robolectric.shadows.ShadowLooper;
import org.robolectric.shadows.ShadowSensor;
import tcmh.android.TrackerService;
import tcmh.core.SampleSink;
import tcmh.core.SensorKind;
import tcmh.replay.Trace;

/** The app on a phone with the given sensors. It plays the system's part: starting services, delivering samples. */
final class Phone implements SampleSink {
    /** Shared with test_app.py, which leaves the traces here and reads the results. */
    static final Path FOLDER = Path.of(System.getProperty("tcmh.folder"));
    private static final Map<SensorKind, Integer> TYPES = Map.of(
            SensorKind.ACCELEROMETER, Sensor.TYPE_ACCELEROMETER,
            SensorKind.LINEAR_ACCELERATION, Sensor.TYPE_LINEAR_ACCELERATION,
            SensorKind.GYROSCOPE, Sensor.TYPE_GYROSCOPE,
            SensorKind.MAGNETOMETER, Sensor.TYPE_MAGNETIC_FIELD,
            SensorKind.PRESSURE, Sensor.TYPE_PRESSURE);

    final DemoApp app = (DemoApp) RuntimeEnvironment.getApplication();
    final SensorHub sensorManager = Shadow.extract(app.getSystemService(SensorManager.class));
    ActivityController<MainActivity> screen;
    ServiceController<TripService> service;
    ServiceController<TrackerService> tracker;
    final Map<SensorKind, Sensor> sensors = new EnumMap<>(SensorKind.class);
    private double clockS = Double.NaN;

    Phone(SensorKind... fitted) {
        this(true, fitted);
    }

    Phone(boolean opensActivity, SensorKind... fitted) {
        Platform.reset();
        ShadowAlarmManager.setAutoSchedule(true);
        for (SensorKind kind : fitted) {
            sensors.put(kind, ShadowSensor.newInstance(TYPES.get(kind)));
            sensorManager.addSensor(sensors.get(kind));
        }
        if (opensActivity) {
            open();
        }
    }

    void open() {
        screen = Robolectric.buildActivity(MainActivity.class).setup();
    }

    Phone onLivePage() {
        tap(R.id.live_tab);
        return this;
    }

    void tap(int id) {
        tap(screen.get().findViewById(id));
    }

    void tap(View view) {
        if (!view.isShown()) {
            throw new AssertionError("not on screen: " + view);
        }
        view.performClick();
        settle();
    }

    void play(String traceName) throws IOException {
        new Trace(FOLDER.resolve(traceName)).playTo(this);
    }

    @Override
    public void push(SensorKind kind, double timeS, float[] values) {
        Sensor sensor = sensors.get(kind);
        if (sensor != null) {
            SensorEvent event = SensorEventBuilder.newBuilder(sensor, values.clone())
                    .setTimestamp(Math.round(timeS * 1e9)).build();
            sensorManager.sendSensorEventToListeners(event, sensor);
        }
        if (!(timeS < clockS + 1)) {
            clockS = timeS;
            pass(1);
        }
    }

    @Override
    public void flush() {
        settle();
    }

    void pass(int seconds) {
        settle();
        shadowOf(Looper.getMainLooper()).idleFor(Duration.ofSeconds(seconds));
    }

    /** Waits for the app's thread of this name, if it is still at work. */
    void await(String threadName) throws InterruptedException {
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getName().equals(threadName)) {
                thread.join();
            }
        }
        settle();
    }

    void settle() {
        for (Intent start; (start = shadowOf(app).getNextStartedService()) != null; ) {
            if (start.getComponent().getClassName().equals(TrackerService.class.getName())) {
                startTracker(start);
            } else {
                service = service != null ? service : Robolectric.buildService(TripService.class).create();
                service.get().onStartCommand(start, 0, 1);
            }
        }
        if (tracker != null && shadowOf(tracker.get()).isStoppedBySelf()) {
            tracker.destroy();
            tracker = null;
        }
        if (service != null
                && (shadowOf(app).getNextStoppedService() != null || shadowOf(service.get()).isStoppedBySelf())) {
            service.destroy();
            service = null;
        }
        for (Looper looper : ShadowLooper.getAllLoopers()) {
            if (looper.getThread().getName().startsWith("tcmh-") && looper.getThread().isAlive()) {
                shadowOf(looper).idle();
            }
        }
        shadowOf(Looper.getMainLooper()).idle();
    }

    /** Android restarts a sticky service with no intent. */
    int startTracker(Intent intent) {
        tracker = tracker != null ? tracker : Robolectric.buildService(TrackerService.class).create();
        return tracker.get().onStartCommand(intent, 0, 1);
    }

    /** Answers the file picker, after the activity behind it was recreated. */
    void saveAs(OutputStream out) throws InterruptedException {
        Intent request = shadowOf(screen.get()).getNextStartedActivityForResult().intent;
        assertEquals(Intent.ACTION_CREATE_DOCUMENT, request.getAction());
        screen.recreate();
        Uri target = Uri.parse("content://documents/export");
        shadowOf(app.getContentResolver()).registerOutputStream(target, out);
        screen.get().onActivityResult(0, Activity.RESULT_OK, new Intent().setData(target));
        await("tcmh-export");
    }

    /** Null for a view that is not on screen. */
    String text(int id) {
        TextView view = screen.get().findViewById(id);
        return view.isShown() ? view.getText().toString() : null;
    }

    /** Each as "name: value". */
    List<String> rowTexts(int id) {
        ViewGroup column = screen.get().findViewById(id);
        List<String> rows = new ArrayList<>();
        for (int index = 0; index < column.getChildCount(); index++) {
            TextView name = column.getChildAt(index).findViewById(R.id.name);
            TextView value = column.getChildAt(index).findViewById(R.id.value);
            rows.add(name.getText() + ": " + value.getText());
        }
        return rows;
    }

    Map<String, String> rows(int id) {
        Map<String, String> rows = new LinkedHashMap<>();
        rowTexts(id).forEach(row -> rows.put(row.split(": ", -1)[0], row.split(": ", -1)[1]));
        return rows;
    }

    Notification notification() {
        return shadowOf(app.getSystemService(NotificationManager.class)).getAllNotifications().stream()
                .findFirst().orElse(null);
    }

    void screenshot(String name) throws IOException {
        View window = screen.get().getWindow().getDecorView();
        window.jumpDrawablesToCurrentState();
        Bitmap bitmap = Bitmap.createBitmap(window.getWidth(), window.getHeight(), Bitmap.Config.ARGB_8888);
        window.draw(new Canvas(bitmap));
        try (OutputStream out = Files.newOutputStream(FOLDER.resolve(name + ".png"))) {
            bitmap.compress(Bitmap.CompressFormat.PNG, 100, out);
        }
    }
}
