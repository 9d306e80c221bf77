package tcmh.core;

import java.util.List;
import java.util.Map;

/** The estimator of a mode within its family, in constant memory. Mirrors runtime/ride.py. */
final class Ride {
    /** By feature, for the cues from sway on. */
    private static final double[] FLOORS = {0.03, 0.02, 0.005, 0.005, 0.005, 0.3};
    private static final int STOPS = RideSpec.FEATURES.indexOf("stops");
    private static final int BIAS = RideSpec.FEATURES.indexOf("bias");
    private static final double VIBRATION_FLOOR_M_S2 = 0.01;
    private static final double ENTER_STOP_DECADES = 0.4;
    private static final double EXIT_STOP_DECADES = 0.275;
    private static final int LEVEL_MEMORY_WINDOWS = 50;
    private static final double LEVEL_EXPECTILE = 0.8;
    private static final double HALF_EVIDENCE_S = 300;
    /** A stop lasts longer than a window, so a window also detects the stops in this much of the pause before it. */
    private static final double MAX_COUNTED_PAUSE_S = 10;

    private final ModelSpec spec;
    private final double decay;
    private final double[] probabilitySums;
    private final double[] cueSums = new double[CueTracker.STABILIZED];
    private final int[] cueCounts = new int[CueTracker.STABILIZED];
    private double endS = Double.NEGATIVE_INFINITY;
    private int windowCount;
    private int stopCount;
    private double countedPauseS;
    private double usualLevel;
    private boolean isStopped;

    /** The windows' probabilities are averaged with the time constant `memoryS`, and the cues over all time. */
    Ride(ModelSpec spec, double memoryS) {
        this.spec = spec;
        decay = Math.exp(-spec.signal.windowS / memoryS);
        probabilitySums = new double[spec.labels.size()];
    }

    /** Returns the features of `cues`, in the order of RideSpec.FEATURES; NaN for one that is undefined. */
    static double[] computeFeatures(double[] cues) {
        double[] features = new double[RideSpec.FEATURES.size()];
        for (int index = 0; index < FLOORS.length; index++) {
            features[index] = Math.log10(cues[CueTracker.SWAY + index] + FLOORS[index]);
        }
        features[STOPS] = Double.NaN;
        features[BIAS] = 1;
        return features;
    }

    /** Splits the total of the `probabilities` whose weight is not NaN by `weights`, less the part of `rivalWeight`. */
    static void redistribute(double[] probabilities, double[] weights, double rivalWeight) {
        double total = 0;
        double weightTotal = rivalWeight;
        for (int index = 0; index < weights.length; index++) {
            if (!Double.isNaN(weights[index])) {
                total += probabilities[index];
                weightTotal += weights[index];
            }
        }
        for (int index = 0; index < weights.length; index++) {
            if (!Double.isNaN(weights[index])) {
                probabilities[index] = total * weights[index] / weightTotal;
            }
        }
    }

    /** Counts the window that ends at `nowS`, unless it overlaps the last one, so that the hop changes nothing. */
    void add(double nowS, double[] probabilities, double[] cues) {
        if (nowS - endS < 0.999 * spec.signal.windowS) {
            return;
        }
        endS = nowS;
        for (int label = 0; label < probabilities.length; label++) {
            probabilitySums[label] =
                    decay * probabilitySums[label] + probabilities[label] + spec.smoother.probabilityFloor;
        }
        for (int index = 0; index < cueSums.length; index++) {
            if (!Double.isNaN(cues[index])) {
                cueSums[index] += cues[index];
                cueCounts[index]++;
            }
        }
        if (!Double.isNaN(cues[CueTracker.VIBRATION])) {
            countStops(Math.log10(cues[CueTracker.VIBRATION] + VIBRATION_FLOOR_M_S2));
        }
    }

    /** Adds part of a planned `pauseS` to the ride's duration, or sparse windows would inflate the rate of stops. */
    void addPause(double pauseS) {
        countedPauseS += Math.max(Math.min(pauseS, MAX_COUNTED_PAUSE_S), 0);
    }

    /** Returns the probability of each label index in `members`, which are one family, given that family. */
    double[] computeProbabilities(List<Integer> members) {
        double[] result = new double[members.size()];
        for (int index = 0; index < result.length; index++) {
            result[index] = probabilitySums[members.get(index)];
        }
        Smoother.normalise(result);
        double[] means = new double[cueSums.length];
        for (int index = 0; index < means.length; index++) {
            means[index] = cueSums[index] / cueCounts[index];
        }
        double[] features = computeFeatures(means);
        features[STOPS] = Math.sqrt(stopCount * 60 / getDurationS());

        double[] weights = new double[result.length];
        double fittedTotal = 0;
        int fittedCount = 0;
        for (int index = 0; index < result.length; index++) {
            weights[index] = weigh(spec.labels.get(members.get(index)), result[index], features);
            if (!Double.isNaN(weights[index])) {
                fittedTotal += result[index];
                fittedCount++;
            }
        }
        String family = spec.getFamily(spec.labels.get(members.get(0)));
        double rivalWeight = 0;
        for (Map.Entry<String, String> rival : spec.ride.familyOnly.entrySet()) {
            if (rival.getValue().equals(family) && !spec.labels.contains(rival.getKey())) {
                rivalWeight += weigh(rival.getKey(), fittedTotal / fittedCount, features);
            }
        }
        redistribute(result, weights, rivalWeight);
        return result;
    }

    /** Returns the relative weight of `label`, whose windows have the probability `average`; NaN if it has no terms. */
    private double weigh(String label, double average, double[] features) {
        RideSpec.Logit logit = spec.ride.modes.get(label);
        double durationS = getDurationS();
        return logit == null ? Double.NaN : Math.pow(average, spec.ride.windowPower)
                * Math.exp(durationS / (durationS + HALF_EVIDENCE_S) * logit.compute(features));
    }

    private double getDurationS() {
        return windowCount * spec.signal.windowS + countedPauseS;
    }

    /** Counts each fall of the log vibration `level` below its usual value, which is a running expectile. */
    private void countStops(double level) {
        windowCount++;
        double rate = 2 * (level > usualLevel ? LEVEL_EXPECTILE : 1 - LEVEL_EXPECTILE)
                / Math.min(windowCount, LEVEL_MEMORY_WINDOWS);
        usualLevel += (level - usualLevel) * (windowCount > 1 ? rate : 1);
        boolean wasStopped = isStopped;
        isStopped = usualLevel - level > (wasStopped ? EXIT_STOP_DECADES : ENTER_STOP_DECADES);
        stopCount += isStopped && !wasStopped ? 1 : 0;
    }
}
