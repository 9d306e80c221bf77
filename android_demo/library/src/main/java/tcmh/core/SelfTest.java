package tcmh.core;

import java.util.Arrays;

/** Runs a model's golden windows on this device, and compares with what the file answered when it was written. */
public final class SelfTest {
    /** The int8 kernels of different processors round differently. */
    public static final double TOLERANCE = 0.05;
    private static final int MAX_TIMED_RUNS = 51;
    private static final double MAX_TIMED_MS = 1000;

    /** By golden window, the largest difference in any probability. */
    public final double[] differences;
    public final double medianMs;
    public final double slowestMs;

    public SelfTest(Model model) {
        ModelSpec spec = model.spec();
        float[] present = new float[spec.signal.sensors.size()];
        Arrays.fill(present, 1);
        float[] window = new float[spec.signal.sampleCount * spec.signal.channelCount];
        differences = new double[spec.golden.size()];
        for (int index = 0; index < differences.length; index++) {
            GoldenCase golden = spec.golden.get(index);
            window = golden.window(spec.signal);
            float[] answer = model.predict(window, present);
            for (int label = 0; label < answer.length; label++) {
                double difference = Math.abs(answer[label] - golden.probabilities[label]);
                differences[index] = Math.max(differences[index], difference);
            }
        }
        double[] timesMs = new double[MAX_TIMED_RUNS];
        int runCount = 0;
        for (double totalMs = 0; runCount < MAX_TIMED_RUNS && totalMs < MAX_TIMED_MS; runCount++) {
            long beganNs = System.nanoTime();
            model.predict(window, present);
            timesMs[runCount] = (System.nanoTime() - beganNs) / 1e6;
            totalMs += timesMs[runCount];
        }
        Arrays.sort(timesMs, 0, runCount);
        medianMs = timesMs[runCount / 2];
        slowestMs = timesMs[runCount - 1];
    }

    /** False too for an answer of NaN, and for a model with nothing to compare. */
    public boolean passed() {
        boolean passed = differences.length > 0;
        for (double difference : differences) {
            passed &= difference <= TOLERANCE;
        }
        return passed;
    }
}
