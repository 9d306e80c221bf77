package tcmh.core;

import java.util.Locale;

/** The sensors, in Android's units, axes and signs. Mirrors runtime/sensors.py. */
public enum SensorKind {
    ACCELEROMETER(3, "m/s^2", 5, 80, false),
    LINEAR_ACCELERATION(3, "m/s^2", 0, 80, false),
    GYROSCOPE(3, "rad/s", 0, 35, false),
    MAGNETOMETER(3, "uT", 1, 8600, false),
    PRESSURE(1, "hPa", 250, 1260, true);

    /** The name in model files and recordings. */
    public final String id = name().toLowerCase(Locale.ROOT);
    public final int axisCount;
    public final String unit;
    /** The plausible range of the RMS length of its vector over a window. */
    final double minLength;
    final double maxLength;
    /** It is slow and reports changes, so its last value stands for a while. */
    final boolean isHeld;

    SensorKind(int axisCount, String unit, double minLength, double maxLength, boolean isHeld) {
        this.axisCount = axisCount;
        this.unit = unit;
        this.minLength = minLength;
        this.maxLength = maxLength;
        this.isHeld = isHeld;
    }

    public boolean isAcceleration() {
        return this == ACCELEROMETER || this == LINEAR_ACCELERATION;
    }

    public static SensorKind fromId(String id) {
        return valueOf(id.toUpperCase(Locale.ROOT));
    }
}
