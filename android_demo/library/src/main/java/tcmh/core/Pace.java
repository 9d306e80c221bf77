package tcmh.core;

/** From what the latest windows showed: how soon to look again, and whether for a vehicle. */
final class Pace {
    /** Windows in a row that may go against the held family before the pauses resume. */
    static final int MAX_DOUBTS = 6;

    /** Significant motion fires within this time for as long as its user walks, runs or cycles. */
    static final double FOOT_TIMEOUT_S = 20;
    private static final double TRAVEL_TIMEOUT_WITHOUT_TRIGGER_S = 35;
    private static final double FOOT_INTERVAL_S = 60;
    private static final double RIDE_TIMEOUT_S = 60;
    private static final double RIDE_INTERVAL_S = 25;
    /** At rest the timeout grows from this by the time at rest, or by a fraction of it in a wait. */
    private static final double MIN_REST_TIMEOUT_S = 25;
    private static final double WAIT_GROWTH = 0.15;
    private static final double REST_TIMEOUT_WITH_TRIGGER_S = 600;
    private static final double REST_TIMEOUT_WITHOUT_TRIGGER_S = 300;
    /** To the accelerometer a smooth ride looks still, but it sets off significant motion again within this time. */
    static final double RETRIGGER_S = 180;
    /** A rest after this much travel may be a wait for a vehicle, until it has lasted `MAX_WAIT_S`. */
    private static final double MIN_TRAVEL_S = 60;
    private static final double MAX_WAIT_S = 600;
    /** A burst is this long without a gap and with every sensor, which completes the evidence for a ride. */
    private static final double BURST_S = 45;
    /** In one rest or ride. After that, the phone is only being handled, or the mode cannot be told. */
    private static final int MAX_BURSTS = 4;
    private static final double RIDE_BURST_INTERVAL_S = 240;
    /** After a longer pause, which only a deferred alarm causes, the held family says nothing about the present. */
    private static final double MAX_FOOT_PAUSE_S = 1200;
    private static final double MAX_RIDE_PAUSE_S = 2400;

    private final ModelSpec spec;
    private String family = ModelSpec.UNKNOWN;
    private String windowFamily = ModelSpec.UNKNOWN;
    private int doubtCount;
    private double movedS = Double.NaN;
    private double triggeredS = Double.NaN;
    private double stoppedS = Double.NaN;
    private double restedS = Double.NaN;
    private boolean isWaiting;
    private boolean isStopChecked;
    /** Whether significant motion stayed silent through the last pause in which it was armed. */
    private boolean hasTimedOut;
    private int burstCount;
    private double burstStartS = Double.NEGATIVE_INFINITY;
    /** What remains of the current burst. */
    private double burstLeftS;

    Pace(ModelSpec spec) {
        this.spec = spec;
    }

    /** `isBuffered` says that the window came from the accelerometer's FIFO, and so is no part of a burst. */
    void observe(Prediction prediction, double nowS, boolean isBuffered) {
        boolean wasRiding = isRiding();
        boolean wasResting = isResting();
        windowFamily = spec.getFamily(prediction.windowMode);
        boolean isUnsure = prediction.family.equals(ModelSpec.UNKNOWN);
        if (!(isUnsure && wasRiding && isUsual())) { // unsure which vehicle, it is still a ride
            family = prediction.family;
        }
        doubtCount = isUsual() ? 0 : doubtCount + 1;
        burstLeftS = Math.max(burstLeftS - (isBuffered ? 0 : spec.signal.windowS), 0);
        if (Double.isNaN(movedS)) {
            movedS = restedS = nowS;
        }
        if (isResting()) {
            if (!wasResting) {
                burstCount = 0;
                triggeredS = Double.NaN;
            }
            restedS = nowS;
            isWaiting &= nowS - movedS < MAX_WAIT_S;
            if (isWaiting && hasRole(windowFamily, Roles.VEHICLE)) {
                requestBurst(nowS);
            }
        } else if (!family.equals(ModelSpec.UNKNOWN)) {
            hasTimedOut &= doubtCount > 0;
            isWaiting |= nowS - restedS >= MIN_TRAVEL_S && !hasRole(windowFamily, Roles.STATIONARY);
            movedS = nowS;
            burstLeftS = isRiding() ? burstLeftS : 0;
            burstCount = isRiding() && wasRiding ? burstCount : 0;
        }
        if (isRiding() && (!wasRiding || prediction.mode.equals(ModelSpec.UNKNOWN))
                && nowS - burstStartS >= RIDE_BURST_INTERVAL_S) {
            requestBurst(nowS);
        }
        observeStop(nowS);
    }

    void noteTimeout() {
        hasTimedOut = true;
    }

    void noteSignificantMotion(double nowS) {
        hasTimedOut = false;
        boolean isRepeated = nowS - triggeredS < RETRIGGER_S;
        triggeredS = nowS;
        if (isResting()) {
            restedS = nowS;
            if (isWaiting || isRepeated) {
                requestBurst(nowS);
            }
        } else if (isRepeated) { // a leg that keeps triggering has not stopped
            stoppedS = Double.NaN;
            isWaiting |= nowS - restedS >= MIN_TRAVEL_S;
            movedS = nowS;
        }
    }

    /** The smoother counts only the seconds that it sees, so with pauses it would sit out a stop for many minutes. */
    boolean hasStopEndedLeg() {
        boolean hasWalkEnded = hasRole(family, Roles.ON_FOOT) && hasRole(windowFamily, Roles.STATIONARY)
                && doubtCount >= 2 && hasTimedOut;
        return hasWalkEnded || isStopChecked && burstLeftS == 0;
    }

    /** Forgets a moving family and returns true, if `pauseS` is too long to assume that it went on. */
    boolean expireFamily(double pauseS) {
        boolean isExpired = !isResting() && pauseS > (isRiding() ? MAX_RIDE_PAUSE_S : MAX_FOOT_PAUSE_S);
        if (isExpired) {
            forgetFamily();
            movedS = Double.NaN;
            isWaiting = false;
        }
        return isExpired;
    }

    /** Sets the family to unknown, and asks for another window at once. */
    void forgetFamily() {
        family = windowFamily = ModelSpec.UNKNOWN;
        doubtCount = 1;
    }

    boolean needsVehicleSensors() {
        return isRiding() || hasRole(windowFamily, Roles.VEHICLE) || burstLeftS > 0 || (isWaiting && isResting());
    }

    /** Whether a change may be under way, which the next window should settle. */
    boolean isInDoubt() {
        return burstLeftS > 0 || (0 < doubtCount && doubtCount <= MAX_DOUBTS);
    }

    /** Returns whether a ride may start soon without significant motion, so that only a timer would find it. */
    boolean isTimerUrgent() {
        return isResting() ? isWaiting : !isRiding();
    }

    /** Returns whether the user has moved for too short a time to be on a trip. */
    boolean isBriefMotion(double nowS) {
        return !isResting() && nowS - restedS < MIN_TRAVEL_S + FOOT_TIMEOUT_S;
    }

    /** Returns whether the user has rested for longer than any wait for a vehicle. */
    boolean isLongRest(double nowS) {
        return isResting() && nowS - movedS >= MAX_WAIT_S;
    }

    /** Returns the time after a look in which significant motion only confirms the held family. */
    double getMinIntervalS() {
        return isResting() ? 0 : isRiding() ? RIDE_INTERVAL_S : FOOT_INTERVAL_S;
    }

    /** Returns the time without significant motion after which to look again. */
    double getTimeoutS(double nowS, boolean hasTrigger) {
        if (isResting() || family.equals(ModelSpec.UNKNOWN)) {
            double grownS = MIN_REST_TIMEOUT_S + (isWaiting ? WAIT_GROWTH : 1) * (nowS - movedS);
            double maxS = hasTrigger ? REST_TIMEOUT_WITH_TRIGGER_S : REST_TIMEOUT_WITHOUT_TRIGGER_S;
            return grownS < maxS ? grownS : maxS;
        }
        if (!hasTrigger) {
            return TRAVEL_TIMEOUT_WITHOUT_TRIGGER_S;
        }
        return isRiding() ? RIDE_TIMEOUT_S : FOOT_TIMEOUT_S;
    }

    /** A quiet ride looks still in many windows, so a long stop is checked with a burst before it ends the ride. */
    private void observeStop(double nowS) {
        if (!isRiding() || !hasRole(windowFamily, Roles.STATIONARY)) {
            stoppedS = Double.NaN;
            isStopChecked = false;
        } else if (Double.isNaN(stoppedS)) {
            stoppedS = nowS;
            isStopChecked = false;
        } else if (nowS - stoppedS > spec.smoother.maxStopS && !isStopChecked) {
            isStopChecked = true;
            burstLeftS = BURST_S;
        }
    }

    private void requestBurst(double nowS) {
        if (burstLeftS == 0 && burstCount++ < MAX_BURSTS) {
            burstLeftS = BURST_S;
            burstStartS = nowS;
        }
    }

    /** The smoother sits out a ride's stops, and a window of the other kind of vehicle. */
    private boolean isUsual() {
        return windowFamily.equals(family)
                || ((isRiding() || hasRole(family, Roles.CYCLE)) && hasRole(windowFamily, Roles.STATIONARY))
                || (isRiding() && hasRole(windowFamily, Roles.VEHICLE));
    }

    private boolean isResting() {
        return hasRole(family, Roles.STATIONARY);
    }

    private boolean isRiding() {
        return hasRole(family, Roles.VEHICLE);
    }

    private boolean hasRole(String name, String role) {
        return spec.getRole(name).equals(role);
    }
}
