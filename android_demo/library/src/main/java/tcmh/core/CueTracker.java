package tcmh.core;

import java.util.Arrays;

/** Physical measurements over the last 40 s of motion, in constant memory. Mirrors runtime/cues.py. */
final class CueTracker {
    // Indices into the cues. NaN marks a cue that the sensors, or the time so far, cannot show.
    static final int VIBRATION = 0;
    static final int SWAY = 1;
    static final int JERK = 2;
    static final int HEAVE = 3;
    static final int STABILIZED = 7;

    private static final int HISTORY_FRAME_COUNT = 40;
    private static final int MIN_FRAME_COUNT = 8;
    private static final int BLOCKS_PER_FRAME = 5;
    private static final int SWAY_FRAME_COUNT = 3;
    private static final double MAX_GAP_S = 0.1;
    private static final double MAX_ROTATION_RAD_S = 0.4;
    private static final double MAX_STEP_M_S2 = 1.5;
    private static final double MAX_DRIFT_M_S2 = 3.5;
    private static final double MAX_STABILIZED_RATIO = 1.5;
    private static final double MAX_TILT_RAD_S = 0.05;
    private static final double CORNER_RAD_S = 0.08;
    // Columns of a frame. The history has the same ones, as changes from the frame before, and the steps' lengths.
    private static final int RAW_X = 0;
    private static final int STABILIZED_X = 3;
    private static final int RAW_LENGTH = 6;
    private static final int STABILIZED_LENGTH = 7;
    private static final int NORM = 8;
    private static final int TURNING = 9;
    private static final int CORNERING = 10;
    private static final int FIELD = 11;
    private static final int COLUMN_COUNT = 12;
    private static final int ABSENT = -1;

    private final SignalSpec signal;
    private final int blockSize;
    private final int frameSize;
    private final boolean hasGravity;
    /** Oldest first. */
    private final double[][] history = new double[HISTORY_FRAME_COUNT][];
    private int historySize;
    private double startS;
    private double endS;
    private boolean isPaused;
    /** The rows of the rotation from the phone's axes to the stabilized ones. */
    private double[][] attitude;
    private double[] previous;
    private double previousRotationRadS;
    private double[] cues;

    CueTracker(SignalSpec signal) {
        this.signal = signal;
        int frameCount = Math.max(SignalSpec.round(signal.windowS), 1);
        blockSize = Math.max(signal.sampleCount / (frameCount * BLOCKS_PER_FRAME), 1);
        frameSize = blockSize * BLOCKS_PER_FRAME;
        hasGravity = signal.sensors.contains(SensorKind.ACCELEROMETER);
        reset(Double.NEGATIVE_INFINITY);
    }

    /** Forgets every earlier window, and ignores the samples before `resumeS`. */
    void reset(double resumeS) {
        startS = Double.NEGATIVE_INFINITY;
        endS = resumeS;
        attitude = new double[][] {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
        forgetPreviousFrame();
        historySize = 0;
        cues = createUndefined(STABILIZED + 1);
        cues[STABILIZED] = 0;
    }

    /** Keeps the history for the next window, however late it comes. */
    void pause() {
        isPaused = true;
    }

    /** Returns the cues at the end of `window`. The array is never changed afterwards. */
    double[] update(Window window, boolean isOnFoot) {
        if (isOnFoot) {
            reset(window.startS + 2 * signal.windowS);
        } else if (window.startS <= startS || !isPaused && window.startS > endS + HISTORY_FRAME_COUNT) {
            reset(Double.NEGATIVE_INFINITY);
        }
        isPaused = false;
        startS = window.startS;
        if (endS - startS < -MAX_GAP_S) {
            forgetPreviousFrame();
        }
        int source = findChannel(window, SensorKind.ACCELEROMETER);
        source = source == ABSENT ? findChannel(window, SensorKind.LINEAR_ACCELERATION) : source;
        int first = SignalSpec.round(Math.max(endS - startS, 0) * signal.rateHz);
        if (source == ABSENT || first + frameSize > signal.sampleCount) {
            return cues;
        }
        while (first + frameSize <= signal.sampleCount) {
            addFrame(window, first);
            first += frameSize;
        }
        endS = startS + first / signal.rateHz;
        cues = summarizeHistory();
        cues[VIBRATION] = measureVibration(window, source);
        return cues;
    }

    private void forgetPreviousFrame() {
        previous = createUndefined(COLUMN_COUNT);
        previousRotationRadS = Double.NaN;
    }

    /** Appends the history's row for the frame of `window` that starts at sample `first`. */
    private void addFrame(Window window, int first) {
        int acceleration = findChannel(window, hasGravity ? SensorKind.ACCELEROMETER : SensorKind.LINEAR_ACCELERATION);
        int gyroscope = findChannel(window, SensorKind.GYROSCOPE);
        double[] raw = average(window, acceleration, first, frameSize);
        double[] frame = Arrays.copyOf(raw, COLUMN_COUNT);
        boolean canStabilize = acceleration != ABSENT && gyroscope != ABSENT;
        double[] stabilized = canStabilize ? stabilize(window, acceleration, gyroscope, first) : createUndefined(3);
        System.arraycopy(stabilized, 0, frame, STABILIZED_X, 3);
        frame[NORM] = hasGravity ? computeNorm(raw, 0) : Double.NaN;
        int magnetometer = findChannel(window, SensorKind.MAGNETOMETER);
        frame[FIELD] = computeNorm(average(window, magnetometer, first, frameSize), 0);

        double[] row = new double[COLUMN_COUNT];
        for (int column = 0; column < COLUMN_COUNT; column++) {
            double change = frame[column] - previous[column];
            row[column] = column < RAW_LENGTH ? change : Math.abs(change);
        }
        row[RAW_LENGTH] = computeNorm(row, RAW_X);
        row[STABILIZED_LENGTH] = computeNorm(row, STABILIZED_X);
        double[] rotation = average(window, gyroscope, first, frameSize);
        double rotationRadS = computeNorm(rotation, 0);
        double yawRadS = Math.abs(dot(rotation, raw)) / (frame[NORM] == 0 ? 1 : frame[NORM]);
        boolean isLevel = rotationRadS * rotationRadS - yawRadS * yawRadS <= MAX_TILT_RAD_S * MAX_TILT_RAD_S;
        frame[TURNING] = isLevel ? yawRadS / CORNER_RAD_S : Double.NaN;
        double turn = Math.min(frame[TURNING], previous[TURNING]); // NaN if either is
        row[TURNING] = Double.isNaN(turn) ? turn : Math.min(turn * turn, 1);
        row[CORNERING] = Double.isNaN(turn) ? turn : (turn > 1 ? 1 : 0);
        boolean isMoved = row[RAW_LENGTH] > MAX_STEP_M_S2 && !(row[STABILIZED_LENGTH] <= MAX_STEP_M_S2);
        if (isMoved || rotationRadS > MAX_ROTATION_RAD_S || previousRotationRadS > MAX_ROTATION_RAD_S) {
            Arrays.fill(row, 0, TURNING, Double.NaN);
        }
        if (historySize == HISTORY_FRAME_COUNT) {
            historySize--;
            System.arraycopy(history, 1, history, 0, historySize);
        }
        history[historySize++] = row;
        previous = frame;
        previousRotationRadS = rotationRadS;
    }

    /** Returns a frame's mean acceleration in a reference frame that does not turn, and advances the attitude. */
    private double[] stabilize(Window window, int acceleration, int gyroscope, int first) {
        double[] mean = new double[3];
        for (int sample = first; sample < first + frameSize; sample += blockSize) {
            double[] halfTurn = average(window, gyroscope, sample, blockSize);
            double[] measured = average(window, acceleration, sample, blockSize);
            for (int axis = 0; axis < 3; axis++) {
                halfTurn[axis] *= blockSize / signal.rateHz / 2;
            }
            for (int axis = 0; axis < 3; axis++) {
                rotate(attitude[axis], halfTurn);
                mean[axis] += dot(attitude[axis], measured) / BLOCKS_PER_FRAME;
                rotate(attitude[axis], halfTurn);
            }
        }
        return mean;
    }

    /** Multiplies `row` by Cayley's transform of the rotation vector `turn`. */
    private static void rotate(double[] row, double[] turn) {
        double[] once = cross(row, turn);
        double[] twice = cross(once, turn);
        for (int axis = 0; axis < 3; axis++) {
            row[axis] += (once[axis] + twice[axis] / 2) / (1 + dot(turn, turn) / 4);
        }
    }

    private double[] summarizeHistory() {
        double[] means = new double[COLUMN_COUNT];
        int[] counts = new int[COLUMN_COUNT];
        for (int column = 0; column < COLUMN_COUNT; column++) {
            for (int index = 0; index < historySize; index++) {
                if (!Double.isNaN(history[index][column])) {
                    means[column] += history[index][column];
                    counts[column]++;
                }
            }
            means[column] = counts[column] < MIN_FRAME_COUNT ? Double.NaN : means[column] / counts[column];
        }
        double[] result = createUndefined(STABILIZED + 1);
        System.arraycopy(means, NORM, result, HEAVE, COLUMN_COUNT - NORM);
        boolean isStabilized = computeNorm(means, STABILIZED_X) * counts[STABILIZED_X] <= MAX_DRIFT_M_S2
                && means[STABILIZED_LENGTH] <= MAX_STABILIZED_RATIO * means[RAW_LENGTH];
        result[STABILIZED] = isStabilized ? 1 : 0;
        int first = isStabilized ? STABILIZED_X : RAW_X;
        if (counts[first] >= MIN_FRAME_COUNT) {
            double[][] steps = new double[historySize][3];
            double lengthSum = 0;
            for (int index = 0; index < historySize; index++) {
                for (int axis = 0; axis < 3 && !Double.isNaN(history[index][first]); axis++) {
                    steps[index][axis] = history[index][first + axis] - means[first + axis];
                }
                lengthSum += computeNorm(steps[index], 0);
            }
            result[SWAY] = measureSway(steps);
            result[JERK] = lengthSum / counts[first];
        }
        return result;
    }

    /** Returns the RMS of the summed `steps`, after removing their mean and linear trend and a moving average. */
    private static double measureSway(double[][] steps) {
        int count = steps.length;
        double energy = 0;
        for (int axis = 0; axis < 3; axis++) {
            double[] levels = new double[count];
            double mean = 0;
            double slope = 0;
            for (int index = 0; index < count; index++) {
                levels[index] = steps[index][axis] + (index == 0 ? 0 : levels[index - 1]);
                mean += levels[index] / count;
                slope += levels[index] * (index - (count - 1) / 2.0) * 12 / (count * (count * count - 1));
            }
            for (int first = 0; first + SWAY_FRAME_COUNT <= count; first++) {
                double sway = 0;
                for (int index = first; index < first + SWAY_FRAME_COUNT; index++) {
                    sway += (levels[index] - mean - slope * (index - (count - 1) / 2.0)) / SWAY_FRAME_COUNT;
                }
                energy += sway * sway;
            }
        }
        return Math.sqrt(energy / (count - SWAY_FRAME_COUNT + 1));
    }

    /** Returns the median, over the frames of `window`, of the RMS of the sensor at `channel` about its mean. */
    private double measureVibration(Window window, int channel) {
        double[] energies = new double[signal.sampleCount / frameSize];
        for (int frame = 0; frame < energies.length; frame++) {
            double[] mean = average(window, channel, frame * frameSize, frameSize);
            for (int sample = frame * frameSize; sample < (frame + 1) * frameSize; sample++) {
                for (int axis = 0; axis < 3; axis++) {
                    double deviation = window.values[sample * signal.channelCount + channel + axis] - mean[axis];
                    energies[frame] += deviation * deviation / frameSize;
                }
            }
        }
        Arrays.sort(energies);
        return Math.sqrt(energies[energies.length / 2]);
    }

    /** Returns the means of three channels from `channel`, over `count` samples from `first`; NaN if ABSENT. */
    private double[] average(Window window, int channel, int first, int count) {
        double[] means = createUndefined(3);
        for (int axis = 0; axis < 3 && channel != ABSENT; axis++) {
            double sum = 0;
            for (int sample = first; sample < first + count; sample++) {
                sum += window.values[sample * signal.channelCount + channel + axis];
            }
            means[axis] = sum / count;
        }
        return means;
    }

    /** Returns the first channel of `sensor`, or ABSENT if `window` lacks it. */
    private int findChannel(Window window, SensorKind sensor) {
        int channel = 0;
        for (int index = 0; index < signal.sensors.size(); index++) {
            if (signal.sensors.get(index) == sensor && window.present[index] > 0) {
                return channel;
            }
            channel += signal.sensors.get(index).axisCount;
        }
        return ABSENT;
    }

    private static double[] createUndefined(int length) {
        double[] values = new double[length];
        Arrays.fill(values, Double.NaN);
        return values;
    }

    private static double computeNorm(double[] values, int first) {
        return Math.sqrt(values[first] * values[first] + values[first + 1] * values[first + 1]
                + values[first + 2] * values[first + 2]);
    }

    private static double dot(double[] a, double[] b) {
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    }

    private static double[] cross(double[] a, double[] b) {
        return new double[] {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
    }
}
