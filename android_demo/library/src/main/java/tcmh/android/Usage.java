package tcmh.android;

import java.util.Map;
import java.util.TreeMap;
import tcmh.core.SensorKind;

/** What the tracker spent in a day, as measured on this phone. */
public final class Usage {
    static final String WAKE_LOCK = "wake_lock";
    static final String ALARMS = "alarms";
    static final String MOTION_TRIGGERS = "motion_triggers";
    static final String PROBLEM_PREFIX = "problem.";

    private final Map<String, Double> totalByName;

    Usage(Map<String, Double> totalByName) {
        this.totalByName = totalByName;
    }

    public double wakeLockS() {
        return totalByName.getOrDefault(WAKE_LOCK, 0.0);
    }

    public double sensorS(SensorKind sensor) {
        return totalByName.getOrDefault(sensor.id, 0.0);
    }

    /** Returns how many of the tracker's alarms fired. Google Play counts these as wake-ups. */
    public int getAlarmCount() {
        return totalByName.getOrDefault(ALARMS, 0.0).intValue();
    }

    /** Returns how often the significant-motion sensor woke the tracker. */
    public int getMotionTriggerCount() {
        return totalByName.getOrDefault(MOTION_TRIGGERS, 0.0).intValue();
    }

    /** Returns how often each message was passed to `onProblem`. */
    public Map<String, Integer> getProblemCounts() {
        Map<String, Integer> counts = new TreeMap<>();
        totalByName.forEach((name, total) -> {
            if (name.startsWith(PROBLEM_PREFIX)) {
                counts.put(name.substring(PROBLEM_PREFIX.length()), total.intValue());
            }
        });
        return counts;
    }
}
