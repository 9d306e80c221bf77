package tcmh.days;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import tcmh.core.Hardware;
import tcmh.core.Model;
import tcmh.core.Plan;
import tcmh.core.Recognizer;
import tcmh.core.SensingPolicy;
import tcmh.core.SensorKind;
import tcmh.core.Transition;
import tcmh.core.TransitionFinder;

/** Carries out plans under Android's rules, and keeps its own count of what they cost. */
final class SimulatedPhone implements Hardware, SensingPolicy.Listener {
    private static final double DAY_S = 86_400;
    private static final double WAKE_UP_S = 0.2;
    private static final double ACCELEROMETER_START_S = 0.05;
    private static final double OTHER_SENSORS_START_S = 0.4;
    private static final double DOZE_AFTER_S = 1800;
    private static final double DOZE_MIN_ALARM_S = 540;
    private static final double MAX_ALARM_STRETCH = 1.75;
    private static final double MIN_INEXACT_S = 10;

    /** Mode, family, when it happened, and when the listener was told. */
    final List<List<Object>> transitions = new ArrayList<>();
    final List<String> problems = new ArrayList<>();
    /** By name, and then by day. */
    final Map<String, double[]> costs = new TreeMap<>();
    /** Start, end, sensors, wake lock and trigger. */
    final List<List<Object>> plans = new ArrayList<>();

    private final Days days;
    private final JSONObject fifoCounts;
    private final boolean hasSignificantMotion;
    private final int alarmsPerHour;
    private final List<Double> alarmsS = new ArrayList<>();
    private double nowS;
    /** Of the system's own significant-motion sensor, which ends Doze. */
    private double lastMotionS;

    SimulatedPhone(Days days, JSONObject kind) throws JSONException {
        this.days = days;
        fifoCounts = kind.getJSONObject("fifo_counts");
        hasSignificantMotion = kind.getBoolean("has_trigger");
        alarmsPerHour = kind.getInt("alarms_per_hour");
        for (String name : List.of("wake_lock", "alarms", "triggers")) {
            charge(name, 0);
        }
        for (SensorKind sensor : SensorKind.values()) {
            charge(sensor.id, 0);
        }
    }

    void senseByNeed(Model model) {
        SensingPolicy policy = new SensingPolicy(model, this, this);
        Plan plan = policy.next(false);
        for (boolean isWarm = false; ; ) {
            double startS = nowS;
            double endS = plan.needsWakeLock ? startS + plan.durationS : alarmS(plan.durationS);
            double triggerS = plan.awaitsMotion ? days.nextTriggerS(startS) : Double.POSITIVE_INFINITY;
            boolean hasMoved = triggerS <= endS;
            endS = Math.min(endS, triggerS);
            if (endS >= days.endS) {
                return;
            }
            plans.add(List.of(startS, endS, plan.ratesHz.keySet().stream().map(sensor -> sensor.id).toList(),
                    plan.needsWakeLock, plan.awaitsMotion));
            nowS = endS;
            for (Map.Entry<SensorKind, Integer> rate : plan.ratesHz.entrySet()) {
                SensorKind sensor = rate.getKey();
                double startUpS = sensor == SensorKind.ACCELEROMETER ? ACCELEROMETER_START_S : OTHER_SENSORS_START_S;
                double fromS = startS + (isWarm ? 0 : startUpS);
                if (!plan.needsWakeLock) { // the FIFO keeps the newest samples
                    fromS = Math.max(fromS, endS - (double) fifoCount(sensor) / rate.getValue());
                }
                days.play(sensor, rate.getValue(), Math.min(fromS, endS), endS, policy::push);
                charge(sensor.id, endS - startS);
            }
            charge("wake_lock", WAKE_UP_S + (plan.needsWakeLock ? endS - startS : 0));
            if (!plan.needsWakeLock) {
                charge(hasMoved ? "triggers" : "alarms", 1);
                if (!hasMoved) {
                    alarmsS.add(endS);
                }
            }
            lastMotionS = lastMotionBy(endS);
            Plan before = plan;
            plan = policy.next(hasMoved);
            isWarm = plan.continues(before);
        }
    }

    /** Every sensor at 100 Hz in batches of a second, within `spans` of [start, end]. Windows do not overlap. */
    void senseContinuously(Model model, JSONArray spans) throws JSONException {
        TransitionFinder finder = new TransitionFinder(model.spec(), this::onTransition);
        double hopS = model.spec().signal.windowS;
        Recognizer recognizer = new Recognizer(model, hopS, Recognizer.DEFAULT_MAX_LAG_S, prediction -> {
            Transition transition = finder.update(prediction, 0, 0);
            if (transition != null) {
                onTransition(transition);
            }
        });
        for (int index = 0; index < spans.length(); index++) {
            JSONArray span = spans.getJSONArray(index);
            for (nowS = Math.max(nowS, span.getDouble(0)); nowS < span.getDouble(1); ) {
                nowS++;
                for (SensorKind sensor : SensorKind.values()) {
                    days.play(sensor, 100, nowS - 1, nowS, recognizer::push);
                }
            }
            recognizer.pause();
        }
    }

    /** The alarm comes as late as Android allows, then waits for App Standby's quota and for Doze's. */
    private double alarmS(double afterS) {
        double dueS = nowS + (afterS < MIN_INEXACT_S ? afterS : MAX_ALARM_STRETCH * afterS);
        int quota = Math.max(alarmsPerHour, 1);
        if (alarmsS.size() >= quota) { // the restricted bucket has one a day
            dueS = Math.max(dueS, alarmsS.get(alarmsS.size() - quota) + (alarmsPerHour == 0 ? DAY_S : 3600));
        }
        if (!hasSignificantMotion || alarmsS.isEmpty() || dueS < lastMotionBy(dueS) + DOZE_AFTER_S) {
            return dueS;
        }
        double allowedS = Math.max(dueS, alarmsS.get(alarmsS.size() - 1) + DOZE_MIN_ALARM_S);
        return Math.min(allowedS, days.nextTriggerS(dueS)); // motion ends Doze
    }

    private double lastMotionBy(double timeS) {
        double lastS = lastMotionS;
        for (double nextS; (nextS = days.nextTriggerS(lastS)) <= timeS; ) {
            lastS = nextS;
        }
        return lastS;
    }

    private void charge(String name, double amount) {
        double[] byDay = costs.computeIfAbsent(name, key -> new double[(int) Math.ceil(days.endS / DAY_S)]);
        byDay[(int) (nowS / DAY_S)] += amount;
    }

    @Override
    public void onTransition(Transition transition) {
        transitions.add(List.of(transition.mode, transition.family, transition.timeMs / 1000.0, nowS));
    }

    @Override
    public void onProblem(String problem) {
        problems.add(problem);
    }

    @Override
    public void onNote(String note) {}

    @Override
    public boolean has(SensorKind sensor) {
        return true;
    }

    @Override
    public int fifoCount(SensorKind sensor) {
        return fifoCounts.optInt(sensor.id);
    }

    @Override
    public boolean hasSignificantMotion() {
        return hasSignificantMotion;
    }

    @Override
    public int getAlarmsPerHour() {
        return alarmsPerHour;
    }

    @Override
    public double nowS() {
        return nowS;
    }

    @Override
    public long wallClockMs() {
        return Math.round(1000 * nowS);
    }
}
