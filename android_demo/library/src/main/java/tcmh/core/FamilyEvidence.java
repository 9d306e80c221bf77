package tcmh.core;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Combines a window's probabilities with the cues of the last 40 s. Mirrors runtime/ride.py. */
final class FamilyEvidence {
    private static final double MAX_LOG_FACTOR = 7;

    final List<String> families = new ArrayList<>();
    /** By family, its label indices. */
    final List<List<Integer>> members = new ArrayList<>();

    private final ModelSpec spec;

    FamilyEvidence(ModelSpec spec) {
        this.spec = spec;
        for (int label = 0; label < spec.labels.size(); label++) {
            String family = spec.getFamily(spec.labels.get(label));
            if (!families.contains(family)) {
                families.add(family);
                members.add(new ArrayList<>());
            }
            members.get(families.indexOf(family)).add(label);
        }
    }

    boolean hasRole(int family, String role) {
        return spec.getRole(families.get(family)).equals(role);
    }

    /** Returns each family's probability. `cues` only move probability among rest and the vehicle families. */
    double[] computeProbabilities(double[] probabilities, double[] cues) {
        RideSpec ride = spec.ride;
        Map<String, RideSpec.Logit> logitByFamily =
                cues[CueTracker.STABILIZED] > 0 ? ride.stabilized : ride.unstabilized;
        double[] features = Ride.computeFeatures(cues);
        double[] result = new double[families.size()];
        double[] logits = new double[result.length];
        double best = Double.NEGATIVE_INFINITY;
        for (int family = 0; family < result.length; family++) {
            for (int label : members.get(family)) {
                result[family] += probabilities[label];
            }
            RideSpec.Logit logit = logitByFamily.get(families.get(family));
            logits[family] = logit == null ? Double.NaN : logit.compute(features);
            best = logits[family] > best ? logits[family] : best;
        }
        if (Double.isInfinite(best) || Double.isNaN(cues[CueTracker.SWAY])) {
            return result;
        }
        double excess = best - ride.neutralLogit;
        double vehicle = Math.min((excess > 0 ? ride.vehiclePower : -ride.restPower) * excess * excess, MAX_LOG_FACTOR);
        double[] weights = new double[result.length];
        for (int family = 0; family < result.length; family++) {
            double factor = hasRole(family, Roles.STATIONARY) ? 1
                    : Math.exp(vehicle + ride.familyPower * (logits[family] - best));
            weights[family] = (result[family] + ride.windowFloor) * factor;
        }
        Ride.redistribute(result, weights, 0);
        return result;
    }
}
