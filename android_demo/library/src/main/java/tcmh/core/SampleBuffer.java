package tcmh.core;

import java.util.Arrays;

/**
 * One sensor's recent samples, in fixed memory, with its bad samples weeded out and counted. It slides its samples
 * to the front instead of wrapping, so that a window is contiguous. Mirrors runtime/windowing/buffer.py.
 */
final class SampleBuffer {
    interface ClockListener {
        void onClockReset(double newTimeS);

        void onClockStall(double intervalS);
    }

    /** A timestamp this far from the one before is believed only once the next sample follows it. */
    private static final double JUMP_S = 5.0;
    private static final double MAX_CHUNK_S = 61;
    /** Beyond any sensor's range in our units, and small enough that no model overflows float32. */
    private static final float MAX_MAGNITUDE = 1e5f;

    final SensorKind sensor;
    final double[] timeS;
    /** (samples, axes), row by row. */
    final float[] values;
    int count;
    double firstS;
    double latestS;
    /** End of the last window cut: a sample before it came too late for that window. */
    double closedS;
    /** A sample at or past this time may complete a window. */
    double wakeS;

    private final int axisCount;
    private final Faults faults;
    private final ClockListener listener;
    private final float[] suspectValues;
    private double suspectS;
    private boolean hasSuspect;
    private int checkedCount;
    /** From the first shared timestamp on. */
    private Batch batch;

    SampleBuffer(SensorKind sensor, int capacity, Faults faults, ClockListener listener) {
        this.sensor = sensor;
        this.faults = faults;
        this.listener = listener;
        axisCount = sensor.axisCount;
        timeS = new double[capacity];
        values = new float[capacity * axisCount];
        suspectValues = new float[axisCount];
        clear();
    }

    void clear() {
        count = checkedCount = 0;
        firstS = latestS = closedS = wakeS = Double.NEGATIVE_INFINITY;
        hasSuspect = false;
        batch = null;
    }

    void add(double sampleS, float[] sample) {
        double stepS = sampleS - latestS;
        if (!hasSuspect && batch == null && Batch.SAME_S < stepS && stepS <= JUMP_S) {
            append(sampleS, sample, 0);
            return;
        }
        if (!Double.isFinite(sampleS)) {
            faults.add("invalid samples", 1);
            return;
        }
        if (batch != null && (batch.count == Batch.MAX_COUNT || batch.isEndedBy(sampleS))) {
            releaseBatch();
        }
        if (batch == null) {
            judgeSuspect(sampleS);
            if (0 <= sampleS - latestS && sampleS - latestS <= Batch.SAME_S) {
                beginBatches(sampleS);
            }
        }
        if (batch == null) {
            place(sampleS, sample, 0);
        } else {
            batch.add(sampleS, sample, 0);
        }
    }

    /** Gives times to the samples that are held back, if there are any. */
    void releaseBatch() {
        Batch held = batch; // a clock reset on the way clears the field
        if (held == null || held.count == 0) {
            return;
        }
        if (held.isOneSampleTwice()) {
            faults.add("duplicate timestamps", 1);
            held.count = 1;
        }
        int last = held.count - 1;
        if (held.count == Batch.MAX_COUNT && listener != null) {
            listener.onClockStall((held.lastS - held.firstS) / last);
        }
        double sinceS = held.lastS - latestS;
        double intervalS = last == 0 ? 0 : held.spread(Math.abs(sinceS) <= JUMP_S ? sinceS : Double.NaN);
        for (int row = 0; row < last && !Double.isNaN(intervalS); row++) {
            place(held.lastS - intervalS * (last - row), held.values, row);
        }
        place(held.lastS, held.values, last);
        held.count = 0;
    }

    /** Further apart than any chunks of one stream can be. Mirrors runtime/windowing/watermark.py. */
    boolean isOnOtherClockThan(SampleBuffer leader) {
        double apartS = Math.max(firstS - leader.latestS, leader.firstS - latestS);
        boolean isLeaderSure = leader.count > (count > 1 ? 1 : 0); // one stray sample sets no clock
        return latestS > Double.NEGATIVE_INFINITY && isLeaderSure && apartS > MAX_CHUNK_S;
    }

    /** The number of samples before `limitS`. */
    int countBefore(double limitS) {
        int index = Arrays.binarySearch(timeS, 0, count, limitS);
        return index >= 0 ? index : ~index;
    }

    /** The number of samples up to and including `limitS`. */
    int countThrough(double limitS) {
        int index = Arrays.binarySearch(timeS, 0, count, limitS);
        return index >= 0 ? index + 1 : ~index;
    }

    /** Removes NaN, infinite and absurd values. */
    void dropInvalid() {
        int stop = checkedCount;
        for (int index = checkedCount; index < count; index++) {
            if (isValid(index)) {
                if (stop != index) {
                    move(index, stop, 1);
                }
                stop++;
            }
        }
        if (stop != count) {
            faults.add("invalid samples", count - stop);
        }
        count = checkedCount = stop;
    }

    /** Frees the samples before `limitS`, once enough have gathered to be worth a copy. */
    void dropBefore(double limitS) {
        if (count > 2048 && timeS[Math.max(1024, count / 2)] < limitS) {
            dropOldest(countBefore(limitS));
        }
    }

    /** No more samples will come: counts what is still in doubt. */
    void finish() {
        dropInvalid();
        if (hasSuspect) {
            faults.add("wild timestamps", 1);
            hasSuspect = false;
        }
    }

    private boolean isValid(int index) {
        for (int axis = 0; axis < axisCount; axis++) {
            if (!(Math.abs(values[index * axisCount + axis]) < MAX_MAGNITUDE)) {
                return false;
            }
        }
        return true;
    }

    /** Takes back the samples that turn out to have begun a batch, unless a window has used them. */
    private void beginBatches(double sampleS) {
        batch = new Batch(axisCount);
        int first = count;
        double nextS = sampleS;
        while (first > 0 && count - first < Batch.MAX_COUNT - 1) {
            double beforeS = timeS[first - 1];
            if (beforeS <= closedS || nextS - beforeS > Batch.CLOSE_S || sampleS - beforeS > Batch.MAX_STAMPING_S) {
                break;
            }
            first--;
            nextS = beforeS;
        }
        for (int row = first; row < count; row++) {
            batch.add(timeS[row], values, row);
        }
        count = first;
        checkedCount = Math.min(first, checkedCount);
        latestS = first > 0 ? timeS[first - 1] : Double.NEGATIVE_INFINITY;
    }

    private void place(double sampleS, float[] source, int row) {
        judgeSuspect(sampleS);
        if (latestS == Double.NEGATIVE_INFINITY) {
            append(sampleS, source, row);
            firstS = sampleS;
        } else if (Math.abs(sampleS - latestS) > JUMP_S) {
            hasSuspect = true;
            suspectS = sampleS;
            System.arraycopy(source, row * axisCount, suspectValues, 0, axisCount);
        } else if (sampleS > latestS) {
            append(sampleS, source, row);
        } else {
            faults.add(sampleS == latestS ? "duplicate timestamps" : "backward timestamps", 1);
        }
    }

    private void append(double sampleS, float[] source, int row) {
        if (count == timeS.length) {
            faults.add("samples that overflowed the buffer", count / 2);
            dropOldest(count / 2);
        }
        for (int axis = 0; axis < axisCount; axis++) {
            values[count * axisCount + axis] = source[row * axisCount + axis];
        }
        timeS[count++] = latestS = sampleS;
        if (sampleS < closedS) {
            faults.add("late samples", 1);
        }
    }

    private void judgeSuspect(double nextS) {
        if (!hasSuspect) {
            return;
        }
        hasSuspect = false;
        if (nextS < suspectS || Math.abs(nextS - latestS) <= JUMP_S) {
            faults.add("wild timestamps", 1);
            return;
        }
        if (suspectS < latestS) {
            if (listener != null) {
                listener.onClockReset(suspectS);
            }
            clear();
            firstS = suspectS;
        }
        append(suspectS, suspectValues, 0);
    }

    private void dropOldest(int droppedCount) {
        count -= droppedCount;
        move(droppedCount, 0, count);
        checkedCount = Math.max(0, checkedCount - droppedCount);
    }

    private void move(int from, int to, int movedCount) {
        System.arraycopy(timeS, from, timeS, to, movedCount);
        System.arraycopy(values, from * axisCount, values, to * axisCount, movedCount * axisCount);
    }
}
