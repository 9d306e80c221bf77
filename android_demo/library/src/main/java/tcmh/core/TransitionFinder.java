package tcmh.core;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Turns predictions into transitions. The smoother waits for proof, so each is dated back to its first sign. */
public final class TransitionFinder {
    /** A change in a pause is put at its middle, but it adds no more than this to the time in motion. */
    private static final double MAX_GUESS_S = 600;
    /** How long significant motion takes to fire, typically on foot or on a bike, and at most in a vehicle. */
    private static final double FOOT_TRIGGER_DELAY_S = 10;
    private static final double RIDE_TRIGGER_DELAY_S = 60;

    private final ModelSpec spec;
    private final Consumer<Transition> onRevision;
    /** By family: its first sign since the held family's last. */
    private final Map<String, Double> firstSignsS = new HashMap<>();
    private String mode = ModelSpec.UNKNOWN;
    private String family = ModelSpec.UNKNOWN;
    /** Of the last prediction in the held family. */
    private Smoother.Smoothed likeliest;
    private int unsureCount;
    private double changedS = Double.NEGATIVE_INFINITY;
    private double seenUntilS = Double.NaN;
    /** The last pause in which significant motion was armed, and whether it fired. */
    private double armedS = Double.NaN;
    private double disarmedS = Double.NaN;
    private boolean hasMoved;
    /** Since when significant motion has fired as often as it does on foot or on a bike. */
    private double footTriggersSinceS;
    /** The first and last of the latest series of triggers in the held family. */
    private double firstTriggerS = Double.NaN;
    private double lastTriggerS = Double.NaN;

    public TransitionFinder(ModelSpec spec) {
        this(spec, revision -> { });
    }

    /** If a ride's mode is still unknown at its end, `onRevision` gets the likeliest one before the next transition. */
    public TransitionFinder(ModelSpec spec, Consumer<Transition> onRevision) {
        this.spec = spec;
        this.onRevision = onRevision;
    }

    /** Null if nothing has changed. `lagS` and `originMs` turn the window's times into a steady and a wall clock's. */
    public Transition update(Prediction prediction, double lagS, long originMs) {
        double startS = prediction.startS + lagS;
        String sign = spec.getFamily(prediction.windowMode);
        if (sign.equals(family)) {
            firstSignsS.clear();
        } else if (!firstSignsS.containsKey(sign)) {
            firstSignsS.put(sign, startS > seenUntilS ? estimateChangeS(sign, startS) : startS);
        }
        seenUntilS = prediction.endS + lagS;
        // The smoother is often unsure for a moment on its way from one family to the next.
        unsureCount = prediction.family.equals(ModelSpec.UNKNOWN) ? unsureCount + 1 : 0;
        if (0 < unsureCount && unsureCount <= Pace.MAX_DOUBTS) {
            return null;
        }
        if (!prediction.family.equals(family)) {
            reviseUnknownMode(originMs);
        }
        likeliest = prediction.likeliest;
        if (prediction.mode.equals(mode) && prediction.family.equals(family)) {
            return null;
        }
        double firstSignS = firstSignsS.getOrDefault(prediction.family, startS);
        if (hasRole(family, Roles.STATIONARY) && hasRole(prediction.family, Roles.VEHICLE)
                && startS - lastTriggerS < Pace.RETRIGGER_S) { // a quiet ride triggers before it shows in a window
            firstSignS = Math.min(firstSignS, firstTriggerS - RIDE_TRIGGER_DELAY_S / 2);
        }
        changedS = Math.max(changedS, firstSignS);
        lastTriggerS = Double.NaN;
        firstSignsS.clear();
        mode = prediction.mode;
        family = prediction.family;
        return new Transition(mode, family, prediction.confidence, originMs + Math.round(1000 * changedS));
    }

    /** The sensors have failed, or have been off for too long. Null if nothing was known anyway. */
    Transition lose(long originMs) {
        reviseUnknownMode(originMs);
        boolean wasKnown = !family.equals(ModelSpec.UNKNOWN);
        mode = family = ModelSpec.UNKNOWN;
        firstSignsS.clear();
        double lostS = seenUntilS;
        seenUntilS = Double.NaN;
        return wasKnown ? Transition.unknown(originMs + Math.round(1000 * lostS)) : null;
    }

    /** Records that significant motion was armed from `fromS` until `untilS`, when it fired if `hasFired`. */
    void noteArmedPause(double fromS, double untilS, boolean hasFired) {
        if (!hasFired || untilS - fromS > Pace.FOOT_TIMEOUT_S) {
            footTriggersSinceS = untilS;
        }
        armedS = fromS;
        disarmedS = untilS;
        hasMoved = hasFired;
        if (hasFired) {
            firstTriggerS = untilS - lastTriggerS < Pace.RETRIGGER_S ? firstTriggerS : untilS;
            lastTriggerS = untilS;
        }
    }

    private void reviseUnknownMode(long originMs) {
        if (mode.equals(ModelSpec.UNKNOWN) && !family.equals(ModelSpec.UNKNOWN)) {
            long timeMs = originMs + Math.round(1000 * changedS);
            onRevision.accept(new Transition(likeliest.mode, family, likeliest.confidence, timeMs));
        }
    }

    /** Returns when the change to `sign` is likeliest, in the gap between the last window and `startS`. */
    private double estimateChangeS(String sign, double startS) {
        double guessS = Math.min((startS - seenUntilS) / 2, MAX_GUESS_S);
        double timeS = hasRole(sign, Roles.STATIONARY) ? seenUntilS + guessS : startS - guessS;
        if (disarmedS > seenUntilS) {
            boolean haveTriggersStopped = footTriggersSinceS == disarmedS;
            if (isSelfPropelled(sign) && !isSelfPropelled(family)) {
                timeS = footTriggersSinceS - FOOT_TRIGGER_DELAY_S;
            } else if (isSelfPropelled(family) && !isSelfPropelled(sign) && haveTriggersStopped) {
                timeS = armedS + FOOT_TRIGGER_DELAY_S / 2;
            } else if (hasMoved) {
                timeS = Math.max(timeS, disarmedS - RIDE_TRIGGER_DELAY_S);
            }
        }
        return Math.max(seenUntilS, Math.min(timeS, startS));
    }

    private boolean isSelfPropelled(String name) {
        return hasRole(name, Roles.ON_FOOT) || hasRole(name, Roles.CYCLE);
    }

    private boolean hasRole(String name, String role) {
        return spec.getRole(name).equals(role);
    }
}
