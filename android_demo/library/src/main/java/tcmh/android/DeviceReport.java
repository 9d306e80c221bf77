package tcmh.android;

import android.content.Context;
import android.hardware.Sensor;
import android.os.Build;
import java.time.LocalDate;
import java.util.Locale;
import java.util.StringJoiner;
import tcmh.core.SampleSink;
import tcmh.core.SelfTest;
import tcmh.core.SensorKind;

/** A plain-text description of the phone and of the tracker's costs on it. It holds no mode, leg or sample. */
public final class DeviceReport {
    private static final long MEASUREMENT_MS = 3000;

    private final Context context;
    private final StringJoiner lines = new StringJoiner("\n");

    /** Counts each sensor's samples between its first and last timestamp. */
    private static final class RateMeter implements SampleSink {
        private final int[] counts = new int[SensorKind.values().length];
        private final double[] firstS = new double[counts.length];
        private final double[] lastS = new double[counts.length];

        @Override
        public void push(SensorKind sensor, double timeS, float[] values) {
            int index = sensor.ordinal();
            if (counts[index]++ == 0) {
                firstS[index] = timeS;
            }
            lastS[index] = timeS;
        }

        @Override
        public void flush() {}

        double getRateHz(SensorKind sensor) {
            int index = sensor.ordinal();
            return lastS[index] > firstS[index] ? (counts[index] - 1) / (lastS[index] - firstS[index]) : 0;
        }
    }

    private DeviceReport(Context context) {
        this.context = context;
    }

    /** Returns the report. It runs the sensors for 3 s, so call it off the main thread while the app is on screen. */
    public static String create(Context context, String modelName, SelfTest selfTest) throws InterruptedException {
        DeviceReport report = new DeviceReport(context);
        report.addLine("tcmh device report");
        report.addLine("Phone: %s %s, API %d", Build.MANUFACTURER, Build.MODEL, Build.VERSION.SDK_INT);
        report.addLine("Standby bucket: %s%s", StandbyBucket.getCurrent(context).name().toLowerCase(Locale.ROOT),
                StandbyBucket.isExempt(context) ? " (exempt from battery optimization)" : "");
        report.addLine("Model: %s, self-test %s", modelName, selfTest.passed() ? "passed" : "failed");
        report.addLine("Inference: median %.2f ms, slowest %.2f ms", selfTest.medianMs, selfTest.slowestMs);
        report.addSensors();
        report.addUsage();
        return report.lines.toString();
    }

    private void addSensors() throws InterruptedException {
        RateMeter meter = new RateMeter();
        SensorFeed feed = new SensorFeed(context, meter);
        try {
            Thread.sleep(MEASUREMENT_MS);
        } finally {
            feed.close();
        }
        AndroidHardware hardware = new AndroidHardware(context);
        addLine("\nSensors, requested at 100 Hz");
        for (SensorKind kind : SensorKind.values()) {
            Sensor sensor = hardware.sensor(kind);
            if (sensor == null) {
                addLine("%s: absent", kind.id);
            } else {
                addLine("%s: %.1f Hz, FIFO %d reserved of %d", kind.id, meter.getRateHz(kind),
                        sensor.getFifoReservedEventCount(), sensor.getFifoMaxEventCount());
            }
        }
        addLine("significant_motion: %s", hardware.hasSignificantMotion() ? "present" : "absent");
    }

    private void addUsage() {
        addLine("\nTracker, last %d days", TrackerState.USAGE_DAYS);
        for (int age = 0; age < TrackerState.USAGE_DAYS; age++) {
            LocalDate day = LocalDate.now().minusDays(age);
            Usage usage = Tracker.usage(context, day);
            addLine("%s: wake lock %.1f min, wake-ups %d by alarm and %d by motion", day, usage.wakeLockS() / 60,
                    usage.getAlarmCount(), usage.getMotionTriggerCount());
            usage.getProblemCounts().forEach((problem, count) -> addLine("  problem (%d times): %s", count, problem));
        }
    }

    private void addLine(String format, Object... arguments) {
        lines.add(String.format(Locale.ROOT, format, arguments));
    }
}
