package tcmh.android;

import android.content.Context;
import android.hardware.Sensor;
import android.hardware.SensorManager;
import android.hardware.TriggerEventListener;
import android.os.SystemClock;
import tcmh.core.Hardware;
import tcmh.core.SensorKind;

/** This phone's sensors and clocks, in the core's terms. */
final class AndroidHardware implements Hardware {
    private static final SensorKind[] KINDS = SensorKind.values();
    /** In the order of SensorKind. */
    private static final int[] TYPES = {
        Sensor.TYPE_ACCELEROMETER,
        Sensor.TYPE_LINEAR_ACCELERATION,
        Sensor.TYPE_GYROSCOPE,
        Sensor.TYPE_MAGNETIC_FIELD,
        Sensor.TYPE_PRESSURE,
    };

    final SensorManager manager;
    private final Context context;
    private boolean isTriggerRefused;

    AndroidHardware(Context context) {
        manager = context.getSystemService(SensorManager.class);
        this.context = context;
    }

    /** Of a sensor that `sensor` gave. */
    static SensorKind kindOf(Sensor sensor) {
        int index = 0;
        while (TYPES[index] != sensor.getType()) {
            index++;
        }
        return KINDS[index];
    }

    /** Null if the phone has none. */
    Sensor sensor(SensorKind kind) {
        return manager.getDefaultSensor(TYPES[kind.ordinal()]);
    }

    Sensor significantMotion() {
        return manager.getDefaultSensor(Sensor.TYPE_SIGNIFICANT_MOTION);
    }

    /** Arms the sensor. If Android refuses, the phone counts as having none from then on. */
    void armSignificantMotion(TriggerEventListener listener) {
        isTriggerRefused = !manager.requestTriggerSensor(listener, significantMotion());
    }

    @Override
    public boolean has(SensorKind kind) {
        return sensor(kind) != null;
    }

    @Override
    public int fifoCount(SensorKind kind) {
        return sensor(kind).getFifoReservedEventCount(); // the rest of a shared FIFO can go to another app's sensor
    }

    @Override
    public boolean hasSignificantMotion() {
        return !isTriggerRefused && significantMotion() != null;
    }

    @Override
    public int getAlarmsPerHour() {
        return (StandbyBucket.isExempt(context) ? StandbyBucket.ACTIVE : StandbyBucket.getCurrent(context))
                .alarmsPerHour;
    }

    @Override
    public double nowS() {
        return SystemClock.elapsedRealtime() / 1e3;
    }

    @Override
    public long wallClockMs() {
        return System.currentTimeMillis();
    }
}
