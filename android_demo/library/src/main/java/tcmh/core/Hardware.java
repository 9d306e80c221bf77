package tcmh.core;

/** What the sensing policy needs to know about the phone that it runs on. */
public interface Hardware {
    boolean has(SensorKind sensor);

    /** How many of the sensor's samples are sure to be kept while the processor sleeps. */
    int fifoCount(SensorKind sensor);

    boolean hasSignificantMotion();

    /** Returns how many alarms the system delivers in any hour; it defers the rest. */
    int getAlarmsPerHour();

    /** On a clock that is never set, and that goes on while the processor sleeps. */
    double nowS();

    /** Since 1970. */
    long wallClockMs();
}
