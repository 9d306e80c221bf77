package tcmh.core;

import java.util.List;

/**
 * A sticky forward filter over families, which sits out a ride's stops, and a Ride within the family.
 * Mirrors runtime/smoother.py.
 */
final class Smoother {
    static final class Smoothed {
        final String mode;
        final String family;
        final double confidence;

        Smoothed(String mode, String family, double confidence) {
            this.mode = mode;
            this.family = family;
            this.confidence = confidence;
        }
    }

    private static final int NONE = -1;

    private final ModelSpec spec;
    private final SmootherSpec constants;
    private final double windowS;
    private final FamilyEvidence familyEvidence;
    private final boolean[] isRidden; // by family
    private final boolean[] isStationary; // by family
    private final double[] belief; // by family
    private final double[] recent; // by family: a fading sum of its log support
    private Ride ride;
    private int family;
    private int member; // of the family
    private boolean isSure;
    private double timeS;
    private double stopAllowanceS;
    private boolean isPaused;

    Smoother(ModelSpec spec) {
        this.spec = spec;
        constants = spec.smoother;
        windowS = spec.signal.windowS;
        familyEvidence = new FamilyEvidence(spec);
        int familyCount = familyEvidence.families.size();
        isRidden = new boolean[familyCount];
        isStationary = new boolean[familyCount];
        for (int index = 0; index < familyCount; index++) {
            isRidden[index] = isVehicle(index) || familyEvidence.hasRole(index, Roles.CYCLE);
            isStationary[index] = familyEvidence.hasRole(index, Roles.STATIONARY);
        }
        belief = new double[familyCount];
        recent = new double[familyCount];
        reset();
    }

    void reset() {
        family = NONE;
        isSure = false;
        timeS = Double.NEGATIVE_INFINITY;
        stopAllowanceS = 0;
    }

    /** The sensors are off on purpose: the next window follows on from the last, however late it comes. */
    void pause() {
        isPaused = true;
    }

    Smoothed update(double nowS, double[] probabilities, double[] cues) {
        double[] evidence = familyEvidence.computeProbabilities(probabilities, cues);
        double elapsedS = nowS - timeS;
        if (isPaused && Double.isFinite(timeS)) {
            ride.addPause(elapsedS - windowS);
            elapsedS = Math.min(elapsedS, windowS);
        }
        isPaused = false;
        if (!(0 < elapsedS && elapsedS < constants.modeMemoryS)) { // the first window, or the first after a long gap
            start(evidence);
        } else if (!sitsOutStop(elapsedS, evidence)) {
            weigh(elapsedS, evidence);
        }
        timeS = nowS;
        chooseFamily();
        double confidence = confidence();
        isSure = confidence >= (isSure ? constants.exitConfidence : constants.enterConfidence);
        double share = chooseMode(probabilities, cues);
        if (!isSure) {
            return new Smoothed(ModelSpec.UNKNOWN, ModelSpec.UNKNOWN, confidence);
        }
        String mode = member == NONE ? ModelSpec.UNKNOWN
                : spec.labels.get(familyEvidence.members.get(family).get(member));
        return new Smoothed(mode, familyEvidence.families.get(family), confidence * share);
    }

    /** Returns the likeliest mode of the held family after the last `update`, however low its probability. */
    Smoothed findLikeliest() {
        List<Integer> members = familyEvidence.members.get(family);
        double[] probabilities = ride.computeProbabilities(members);
        int top = indexOfMax(probabilities);
        return new Smoothed(spec.labels.get(members.get(top)), familyEvidence.families.get(family),
                confidence() * probabilities[top]);
    }

    private void start(double[] evidence) {
        reset();
        for (int index = 0; index < belief.length; index++) {
            belief[index] = evidence[index] * (isRidden[index] ? constants.startShare : 1);
        }
        normalise(belief);
    }

    /** A vehicle at a red light looks still, as does a walker. Each second of moving earns a second of that. */
    private boolean sitsOutStop(double elapsedS, double[] evidence) {
        if (isStationary[family]) {
            stopAllowanceS = 0;
            return false;
        }
        int top = indexOfMax(evidence);
        if (isStationary[top]) {
            stopAllowanceS = Math.max(stopAllowanceS - elapsedS, 0);
        } else if (isRidden[top] == isRidden[family]) {
            stopAllowanceS += Math.min(elapsedS, windowS);
        }
        stopAllowanceS = Math.min(stopAllowanceS, isRidden[family] ? constants.maxStopS : constants.maxPauseS);
        return isStationary[top] && stopAllowanceS > 0;
    }

    private void weigh(double elapsedS, double[] evidence) {
        double stay = Math.exp(-elapsedS / constants.dwellS);
        double riddenBelief = 0;
        double stationaryBelief = 0;
        double stopped = 0;
        for (int index = 0; index < belief.length; index++) {
            riddenBelief += isRidden[index] ? belief[index] : 0;
            stationaryBelief += isStationary[index] ? belief[index] : 0;
            stopped += isStationary[index] ? constants.stopShare * evidence[index] : 0;
        }
        // Overlapping windows share their samples, so each counts only for its new part.
        double power = constants.evidenceWeight * Math.min(elapsedS / windowS, 1);
        double kept = Math.exp(-elapsedS / constants.confidenceMemoryS);
        for (int index = 0; index < belief.length; index++) {
            // Vehicles are boarded and left on foot, so a change without a walk is unlikely.
            double noWalk = isRidden[index] ? riddenBelief + stationaryBelief : isStationary[index] ? riddenBelief : 0;
            double arrive = (1 - stay) / evidence.length * (1 - noWalk * (1 - constants.transferShare));
            // Per member, or a family would gain on every window just by having more modes.
            double support = evidence[index] / familyEvidence.members.get(index).size()
                    + (isRidden[index] ? stopped : 0) + constants.probabilityFloor;
            belief[index] = (stay * belief[index] + arrive) * Math.pow(support, power);
            recent[index] = kept * recent[index] + constants.confidenceWeight * power * Math.log(support);
        }
        normalise(belief);
    }

    private boolean isVehicle(int index) {
        return familyEvidence.hasRole(index, Roles.VEHICLE);
    }

    private void chooseFamily() {
        int before = family;
        family = hold(before, belief, constants.switchRatio);
        if (family != before) {
            member = NONE;
            if (!isVehicle(family)) {
                ride = new Ride(spec, constants.modeMemoryS);
            } else if (before == NONE || !isVehicle(before)) { // between road and rail, it is still the same ride
                ride = new Ride(spec, Double.POSITIVE_INFINITY);
            }
            for (int index = 0; index < belief.length; index++) {
                recent[index] = Math.log(belief[index] + constants.probabilityFloor);
            }
        }
    }

    private double confidence() {
        if (constants.confidenceWeight == 0) {
            return belief[family];
        }
        double total = 0;
        for (double other : recent) {
            total += Math.exp(other - recent[family]);
        }
        return 1 / total;
    }

    /** Sets `member`, and returns its share of the family, or 1 while no vehicle is likely enough. */
    private double chooseMode(double[] probabilities, double[] cues) {
        ride.add(timeS, probabilities, cues);
        double[] shares = ride.computeProbabilities(familyEvidence.members.get(family));
        if (member == NONE || shares[member] < constants.exitModeShare) {
            int top = indexOfMax(shares);
            member = shares[top] >= constants.enterModeShare || !isVehicle(family) ? top : NONE;
        }
        return member == NONE ? 1 : shares[member];
    }

    static void normalise(double[] weights) {
        double total = 0;
        for (double weight : weights) {
            total += weight;
        }
        for (int index = 0; index < weights.length; index++) {
            weights[index] /= total;
        }
    }

    /** The heaviest, unless it is within `switchRatio` of the one held. */
    private static int hold(int held, double[] weights, double switchRatio) {
        int top = indexOfMax(weights);
        return held == NONE || weights[top] > switchRatio * weights[held] ? top : held;
    }

    static int indexOfMax(double[] values) {
        int top = 0;
        for (int index = 1; index < values.length; index++) {
            if (values[index] > values[top]) {
                top = index;
            }
        }
        return top;
    }
}
