package tcmh.core;

import java.util.ArrayDeque;
import java.util.Deque;

/** Tracks the alarms of the last hour against the system's quota, and saves them for when a trip needs one. */
final class AlarmQuota {
    private static final double HOUR_S = 3600;
    /** With fewer alarms left than this, they are scarce. */
    private static final int RESERVE_COUNT = 3;
    /** A scarce alarm is set this late, so that it fires after a wait for a vehicle and not during it. */
    private static final double SCARCE_DELAY_S = 210;
    /** Of the quota; routine alarms leave at least this much unused. */
    private static final double UNUSED_COUNT = 0.75;

    private final Deque<Double> firedS = new ArrayDeque<>();
    private int alarmsPerHour;

    /** Sets the quota, drops alarms older than an hour, and counts one at `nowS` if `hasFired`. */
    void update(double nowS, int newAlarmsPerHour, boolean hasFired) {
        alarmsPerHour = newAlarmsPerHour;
        while (!firedS.isEmpty() && firedS.peekFirst() <= nowS - HOUR_S) {
            firedS.removeFirst();
        }
        if (hasFired) {
            firedS.addLast(nowS);
        }
    }

    boolean isScarce() {
        return alarmsPerHour - firedS.size() < RESERVE_COUNT;
    }

    boolean isExhausted() {
        return alarmsPerHour <= firedS.size();
    }

    /** Returns the least delay of the next alarm. `isUrgent` says that a ride may start before it. */
    double getMinDelayS(boolean isUrgent) {
        if (isUrgent) {
            return isScarce() ? SCARCE_DELAY_S : 0;
        }
        return HOUR_S / (Math.max(alarmsPerHour, 1) - UNUSED_COUNT);
    }
}
