package tcmh.core;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Sensing by need: decides which sensors run, how fast and when, and finds the transitions in what they deliver.
 * Ask for a plan, carry it out, push its samples, and ask again. Not thread-safe.
 */
public final class SensingPolicy {
    public interface Listener {
        void onTransition(Transition transition);

        /** Why no mode can be told or most trips will be missed, or null once that has ended. */
        void onProblem(String problem);

        /** Which sensor is being left out, and why. */
        void onNote(String note);
    }

    // A little under an hour, half an hour and 240 a day, since the last looks overshoot.
    private static final double WAKE_LOCK_BUDGET_S = 3330;
    private static final double GYROSCOPE_BUDGET_S = 1740;
    private static final double ALARM_BUDGET = 235;
    /** The wake lock replaces an alarm only while this fraction of its budget is left: on a trip, or before one. */
    private static final double MIN_BUDGET_ON_TRIP = 0.3;
    private static final double MIN_BUDGET_BEFORE_TRIP = 0.4;
    private static final double MAX_HELD_PAUSE_S = 90;
    /** What the budget assumes for waking, flushing and classifying. */
    private static final double WAKE_UP_S = 0.2;
    private static final int FOOT_RATE_HZ = 25;
    private static final int VEHICLE_RATE_HZ = 50;
    private static final int PRESSURE_RATE_HZ = 10;
    /** Android may deliver at up to this multiple of the requested rate. */
    private static final double MAX_RATE_FACTOR = 2.2;
    /** Older samples in a FIFO are dropped. */
    private static final double MAX_SAMPLE_AGE_S = 32;
    private static final double MAX_SAMPLE_GAP_S = 1;
    /** Windows start with the accelerometer, so its first samples are dropped while the slower sensors start. */
    private static final double WARM_UP_S = 0.3;
    private static final double MARGIN_S = 0.3;
    /** Android sets no alarm nearer than this. */
    private static final double MIN_PAUSE_S = 5;
    private static final double MAX_PAUSE_S = 600;
    /** After two triggers within this time that lead to nothing, triggers start no look for as long. */
    private static final double TRIGGER_DEBOUNCE_S = 30;
    /** Significant motion stays armed until the wake lock's budget is spent, or down to this if alarms are scarce. */
    private static final double MIN_BUDGET_TO_ARM_WITHOUT_ALARMS = -0.04;
    /** More would let a whole walk pass for the end of a ride. */
    private static final double MAX_INTERVAL_STRETCH = 12;
    private static final int MAX_EMPTY_LOOKS = 3;
    /** With a lower quota, a phone without significant motion misses most trips. */
    private static final int MIN_ALARMS_PER_HOUR = 10;
    private static final String QUOTA_PROBLEM = "most trips will be missed, because App Standby defers alarms and "
            + "this phone has no significant-motion sensor; exempt the app from battery optimization";
    private static final Map<SensorKind, Integer> NO_SENSORS = Collections.emptyMap();

    private final ModelSpec spec;
    private final Hardware hardware;
    private final Listener listener;
    private final Recognizer recognizer;
    private final TransitionFinder finder;
    private final Pace pace;
    private final Budget wakeLock = new Budget(WAKE_LOCK_BUDGET_S);
    private final Budget gyroscope = new Budget(GYROSCOPE_BUDGET_S);
    private final Budget alarms = new Budget(ALARM_BUDGET);
    private final AlarmQuota quota = new AlarmQuota();
    private final List<Prediction> predictions = new ArrayList<>();
    private Plan plan = new Plan(NO_SENSORS, 0, true, false);
    private double plannedS = Double.NaN;
    private double observedS = Double.NEGATIVE_INFINITY;
    /** On the samples' clock; NaN until the first one since the sensors were turned on. */
    private double warmS = Double.NaN;
    private double lastSampleS;
    /** From the samples' clock to the hardware's, as of the last look under the wake lock. */
    private double clockOffsetS;
    /** Whether the recognizer has a window in progress, which the next samples continue. */
    private boolean isStreaming;
    private boolean isTriggerEager;
    private int emptyLookCount;
    private int noteCount;
    /** Why the sensors give no window, or null. */
    private String problem;
    private String reportedProblem;

    public SensingPolicy(Model model, Hardware hardware, Listener listener) {
        this.hardware = hardware;
        this.listener = listener;
        spec = model.spec();
        finder = new TransitionFinder(spec, listener::onTransition);
        pace = new Pace(spec);
        recognizer = new Recognizer(model, spec.signal.windowS, Recognizer.DEFAULT_MAX_LAG_S, predictions::add);
    }

    public void push(SensorKind sensor, double timeS, float[] values) {
        if (!plan.ratesHz.containsKey(sensor)) {
            return;
        }
        if (sensor == SensorKind.ACCELEROMETER) {
            warmS = Double.isNaN(warmS) ? timeS + WARM_UP_S : warmS;
            if (!plan.needsWakeLock) {
                if (hardware.nowS() - (timeS + clockOffsetS) > MAX_SAMPLE_AGE_S) {
                    return;
                }
                if (timeS - lastSampleS > MAX_SAMPLE_GAP_S) { // dropped or overwritten, which is no fault
                    pauseRecognizer();
                }
            }
            lastSampleS = timeS;
            if (warmS - WARM_UP_S <= timeS && timeS < warmS) {
                return;
            }
        }
        isStreaming = true;
        try {
            recognizer.push(sensor, timeS, values);
        } catch (ImplausibleException error) {
            // The recognizer's refusal says the same, and is reported if it lasts.
        }
    }

    /** Ends the current plan, because its time is up or because significant motion has come. */
    public Plan next(boolean hasMoved) {
        double nowS = hardware.nowS();
        double elapsedS = Double.isNaN(plannedS) ? 0 : nowS - plannedS;
        boolean hasAlarmFired = !plan.needsWakeLock && !hasMoved;
        wakeLock.spend(nowS, WAKE_UP_S + (plan.needsWakeLock ? elapsedS : 0));
        gyroscope.spend(nowS, plan.ratesHz.containsKey(SensorKind.GYROSCOPE) ? elapsedS : 0);
        alarms.spend(nowS, hasAlarmFired ? 1 : 0);
        quota.update(nowS, hardware.getAlarmsPerHour(), hasAlarmFired);
        if (pace.expireFamily(elapsedS)) {
            report(finder.lose(getOriginMs(nowS)));
            predictions.clear();
            endStream(recognizer::flush);
        }
        if (plan.awaitsMotion) {
            finder.noteArmedPause(plannedS, nowS, hasMoved);
        }
        boolean isDebounced = hasMoved && isTriggerEager
                && nowS - observedS < TRIGGER_DEBOUNCE_S * Math.min(wakeLock.stretch(), MAX_INTERVAL_STRETCH);
        if (hasMoved && !isDebounced) {
            isTriggerEager = elapsedS < TRIGGER_DEBOUNCE_S;
            pace.noteSignificantMotion(nowS);
        } else if (plan.awaitsMotion && !hasMoved) {
            pace.noteTimeout();
        }
        boolean needsLook;
        if (plan.isLook() && plan.needsWakeLock) {
            needsLook = concludeLook(nowS);
        } else {
            boolean hasWindow = observePredictions(nowS);
            double minIntervalS = pace.getMinIntervalS() * Math.min(wakeLock.stretch(), MAX_INTERVAL_STRETCH);
            boolean isEarly = isDebounced || hasMoved && nowS - observedS < minIntervalS;
            needsLook = !(hasWindow || isEarly) || pace.isInDoubt();
        }
        reportProblem();
        Plan following = needsLook ? createLook() : createPause(nowS);
        if (!following.continues(plan)) {
            warmS = Double.NaN;
            pauseRecognizer();
            observePredictions(nowS);
        }
        plan = following;
        plannedS = nowS;
        return plan;
    }

    /** Reports what a look under the wake lock found, and returns whether another must follow at once. */
    private boolean concludeLook(double nowS) {
        // The last sample has only just come, which places the sensors' clock whatever its origin.
        clockOffsetS = Double.isNaN(warmS) ? clockOffsetS : nowS - lastSampleS;
        if (predictions.isEmpty()) { // the window may be waiting for a late sensor
            pauseRecognizer();
        }
        emptyLookCount = observePredictions(nowS) ? 0 : emptyLookCount + 1;
        problem = emptyLookCount < MAX_EMPTY_LOOKS ? null : problem != null ? problem : diagnose();
        if (problem != null) {
            report(finder.lose(getOriginMs(nowS)));
        }
        for (List<String> notes = recognizer.notes(); noteCount < notes.size(); noteCount++) {
            listener.onNote(notes.get(noteCount));
        }
        return problem == null && (emptyLookCount > 0 || pace.isInDoubt());
    }

    /** Tells the listener when the current problem changes. A sensor's problem takes precedence over the quota's. */
    private void reportProblem() {
        boolean lacksWakeUps = !hardware.hasSignificantMotion() && hardware.getAlarmsPerHour() < MIN_ALARMS_PER_HOUR;
        String current = problem == null && lacksWakeUps ? QUOTA_PROBLEM : problem;
        if (!Objects.equals(current, reportedProblem)) {
            reportedProblem = current;
            listener.onProblem(current);
        }
    }

    /** Passes the queued predictions on, and returns whether there were any. */
    private boolean observePredictions(double nowS) {
        if (predictions.isEmpty()) {
            return false;
        }
        for (Prediction prediction : predictions) {
            pace.observe(prediction, nowS, !plan.needsWakeLock);
            report(finder.update(prediction, clockOffsetS, getOriginMs(nowS)));
        }
        if (pace.hasStopEndedLeg()) {
            pace.forgetFamily();
            endStream(recognizer::flush);
        }
        predictions.clear();
        observedS = nowS;
        return true;
    }

    private void pauseRecognizer() {
        if (isStreaming) {
            endStream(recognizer::pause);
        }
    }

    private void endStream(Runnable pauseOrFlush) {
        isStreaming = false;
        try {
            pauseOrFlush.run();
        } catch (ImplausibleException error) {
            // The recognizer's refusal says the same, and is reported if it lasts.
        }
    }

    private long getOriginMs(double nowS) {
        return hardware.wallClockMs() - Math.round(1000 * nowS);
    }

    private String diagnose() {
        for (String name : spec.requiredSensors) {
            SensorKind sensor = SensorKind.fromId(name);
            if (!sensor.isAcceleration() && !hardware.has(sensor)) {
                return "the model requires the sensor " + name + ", which this phone lacks";
            }
        }
        return recognizer.refusal() != null ? recognizer.refusal() : "the accelerometer is not delivering";
    }

    private void report(Transition transition) {
        if (transition != null) {
            listener.onTransition(transition);
        }
    }

    /** Returns a plan that waits for significant motion or a timeout, and fills the accelerometer's FIFO if useful. */
    private Plan createPause(double nowS) {
        if (problem != null) {
            double backOffS = Math.min(MIN_PAUSE_S * Math.pow(2, emptyLookCount), MAX_PAUSE_S);
            return new Plan(NO_SENSORS, backOffS, false, hardware.hasSignificantMotion() && quota.isScarce()
                    && wakeLock.stretch() == 1);
        }
        boolean hasTrigger = hardware.hasSignificantMotion();
        boolean awaitsMotion = hasTrigger && wakeLock.getRemainingFraction()
                > (quota.isScarce() ? MIN_BUDGET_TO_ARM_WITHOUT_ALARMS : 0);
        double timeoutS = Math.min(pace.getTimeoutS(nowS, awaitsMotion) * wakeLock.stretch(), MAX_PAUSE_S);
        boolean replacesAlarm = pace.isBriefMotion(nowS)
                ? quota.isScarce() && wakeLock.getRemainingFraction() > MIN_BUDGET_BEFORE_TRIP
                : quota.isExhausted() && pace.isTimerUrgent() && wakeLock.getRemainingFraction() > MIN_BUDGET_ON_TRIP;
        if (replacesAlarm && timeoutS <= MAX_HELD_PAUSE_S) {
            return new Plan(NO_SENSORS, timeoutS, true, awaitsMotion);
        }
        timeoutS = Math.min(timeoutS * alarms.stretch(), MAX_PAUSE_S);
        timeoutS = Math.max(timeoutS, quota.getMinDelayS(pace.isTimerUrgent() || !awaitsMotion));
        Map<SensorKind, Integer> ratesHz = getRatesHz(false);
        double fifoS = hardware.fifoCount(SensorKind.ACCELEROMETER)
                / (MAX_RATE_FACTOR * ratesHz.get(SensorKind.ACCELEROMETER));
        boolean isBuffered = fifoS >= 2 * spec.signal.windowS && ratesHz.size() == 1
                && !pace.needsVehicleSensors() && !(hasTrigger && pace.isLongRest(nowS));
        return new Plan(isBuffered ? ratesHz : NO_SENSORS, timeoutS, false, awaitsMotion);
    }

    /** Returns a plan for one window under the wake lock, with no gap after the last if the sensors stay the same. */
    private Plan createLook() {
        Map<SensorKind, Integer> ratesHz = getRatesHz(pace.needsVehicleSensors());
        Plan look = new Plan(ratesHz, spec.signal.windowS, true, false);
        return look.continues(plan) && isStreaming
                ? look
                : new Plan(ratesHz, WARM_UP_S + spec.signal.windowS + MARGIN_S, true, false);
    }

    private Map<SensorKind, Integer> getRatesHz(boolean isForVehicle) {
        Map<SensorKind, Integer> ratesHz = new EnumMap<>(SensorKind.class);
        int rateHz = Math.max(isForVehicle ? VEHICLE_RATE_HZ : FOOT_RATE_HZ, (int) (1.5 * spec.signal.minRateHz));
        ratesHz.put(SensorKind.ACCELEROMETER, rateHz);
        for (SensorKind sensor : spec.signal.sensors) {
            // Android's linear acceleration keeps the gyroscope on, and the recognizer derives its own.
            boolean isAffordable = sensor != SensorKind.GYROSCOPE || gyroscope.getRemainingFraction() > 0;
            boolean isNeeded = isForVehicle && isAffordable || spec.requiredSensors.contains(sensor.id);
            if (isNeeded && !sensor.isAcceleration() && hardware.has(sensor)) {
                ratesHz.put(sensor, sensor == SensorKind.PRESSURE ? PRESSURE_RATE_HZ : rateHz);
            }
        }
        return ratesHz;
    }
}
