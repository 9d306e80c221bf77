package tcmh.core;

/** Seconds or counts of something costly, spent over the last 24 hours, against a limit. */
final class Budget {
    private static final int HOURS = 24;
    /** The share of the limit that is left when saving starts. */
    private static final double RESERVE = 0.15;
    private static final double MAX_STRETCH = 20;

    private final double limitS;
    private final double[] spentS = new double[HOURS]; // by hour, in a ring
    private long hour;

    Budget(double limitS) {
        this.limitS = limitS;
    }

    /** Also lets the hours up to `nowS` pass. */
    void spend(double nowS, double seconds) {
        long nowHour = (long) (nowS / 3600);
        for (long passed = Math.max(hour + 1, nowHour - HOURS + 1); passed <= nowHour; passed++) {
            spentS[(int) (passed % HOURS)] = 0;
        }
        hour = nowHour;
        spentS[(int) (hour % HOURS)] += seconds;
    }

    /** How many times more slowly to spend: 1 until the reserve is reached, and then more as it dwindles. */
    double stretch() {
        return Math.max(RESERVE / Math.max(getRemainingFraction(), RESERVE / MAX_STRETCH), 1);
    }

    /** Returns the unspent fraction of the limit, which is negative once the limit is exceeded. */
    double getRemainingFraction() {
        double leftS = limitS;
        for (double seconds : spentS) {
            leftS -= seconds;
        }
        return leftS / limitS;
    }
}
