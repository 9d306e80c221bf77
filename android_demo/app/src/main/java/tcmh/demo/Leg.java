package tcmh.demo;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import tcmh.core.ModelSpec;
import tcmh.core.Roles;
import tcmh.core.Transition;

/** A stretch of one family, with the mode that it ended on. Trips are numbered as in runtime/diary/legs.py. */
final class Leg {
    private static final long MAX_GAP_MS = 120_000;
    private static final long MIN_STAY_MS = 300_000;

    final long startMs;
    long endMs;
    /** Its mode, family and confidence. */
    Transition verdict;
    boolean isCorrected;
    /** From 1; 0 for a stay. */
    int trip;

    private Leg(long startMs, Transition verdict) {
        this.startMs = startMs;
        this.verdict = verdict;
    }

    /** A correction applies to the leg that starts at its time. `getRole` maps a family to its role. */
    static List<Leg> from(
            List<Transition> transitions, List<Transition> corrections, long nowMs, UnaryOperator<String> getRole) {
        List<Leg> legs = new ArrayList<>();
        Leg last = null;
        for (int index = 0; index < transitions.size(); index++) {
            Transition transition = transitions.get(index);
            boolean isOpen = index == transitions.size() - 1;
            long startMs = last == null ? transition.timeMs : last.endMs; // even if the clock was set back
            long endMs = Math.max(startMs, isOpen ? nowMs : transitions.get(index + 1).timeMs);
            boolean isGap = transition.family.equals(ModelSpec.UNKNOWN);
            if (isGap && (isOpen || last == null) || endMs == startMs && !isOpen) {
                continue;
            }
            if (last != null && last.verdict.family.equals(transition.family)) {
                // A ride's evidence adds up, so the latest mode stands for all of it.
                last.verdict = transition.mode.equals(ModelSpec.UNKNOWN) ? last.verdict : transition;
            } else if (!isGap || endMs - startMs > MAX_GAP_MS) {
                last = new Leg(startMs, transition);
                legs.add(last);
            }
            last.endMs = endMs;
        }
        applyCorrections(legs, corrections);
        numberTrips(legs, getRole);
        return legs;
    }

    private static void applyCorrections(List<Leg> legs, List<Transition> corrections) {
        Map<Long, Transition> latestByStartMs = new HashMap<>();
        corrections.forEach(correction -> latestByStartMs.put(correction.timeMs, correction));
        for (Leg leg : legs) {
            Transition correction = latestByStartMs.get(leg.startMs);
            leg.isCorrected = correction != null && !correction.mode.equals(ModelSpec.UNKNOWN);
            leg.verdict = leg.isCorrected ? correction : leg.verdict;
        }
    }

    private static void numberTrips(List<Leg> legs, UnaryOperator<String> getRole) {
        int tripCount = 0;
        int restStart = 0; // the first of the legs at rest since the last on the move
        for (int index = 0; index < legs.size(); index++) {
            Leg leg = legs.get(index);
            String family = leg.verdict.family;
            if (getRole.apply(family).equals(Roles.STATIONARY) || family.equals(ModelSpec.UNKNOWN)) {
                continue;
            }
            if (tripCount == 0 || leg.startMs - legs.get(restStart).startMs >= MIN_STAY_MS) {
                tripCount++;
                restStart = index;
            }
            for (Leg member : legs.subList(restStart, index + 1)) {
                member.trip = tripCount;
            }
            restStart = index + 1;
        }
    }
}
