package tcmh.core;

import java.util.Collections;
import java.util.Map;

/** What the phone does until the sensing policy is next asked: a look, with some sensors on, or a pause, with none. */
public final class Plan {
    public final Map<SensorKind, Integer> ratesHz;
    /** A minimum, unless the wake lock is held: the alarm may be late. */
    public final double durationS;
    /** If not, an alarm ends the plan, and any samples wait in the sensors' FIFOs, which must then be flushed. */
    public final boolean needsWakeLock;
    /** Significant motion ends the plan early. */
    public final boolean awaitsMotion;

    Plan(Map<SensorKind, Integer> ratesHz, double durationS, boolean needsWakeLock, boolean awaitsMotion) {
        this.ratesHz = Collections.unmodifiableMap(ratesHz);
        this.durationS = durationS;
        this.needsWakeLock = needsWakeLock;
        this.awaitsMotion = awaitsMotion;
    }

    public boolean isLook() {
        return !ratesHz.isEmpty();
    }

    /** Whether the sensors can stay on as they are from the plan before. */
    public boolean continues(Plan before) {
        return ratesHz.equals(before.ratesHz) && needsWakeLock == before.needsWakeLock;
    }
}
