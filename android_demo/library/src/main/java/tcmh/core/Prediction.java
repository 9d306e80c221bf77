package tcmh.core;

import java.util.List;

/** One window's result. It never changes, so it can go to another thread. */
public final class Prediction {
    public final double startS;
    public final double endS;
    /** Of this window alone. */
    public final String windowMode;
    /** Smoothed; may be "unknown". */
    public final String mode;
    public final double confidence;
    /** "road", "rail", another mode, or "unknown"; can be known when the mode is not. */
    public final String family;
    /** The mode-change event: `mode` or `family` differs from the previous prediction's. */
    public final boolean changed;
    /** How long the model took. */
    public final double inferenceMs;

    /** The likeliest mode, even while `mode` is "unknown". */
    final Smoother.Smoothed likeliest;

    private final List<String> labels;
    private final double[] probabilities;
    private final double[] cues;
    private final double[] ratesHz;

    Prediction(ModelSpec spec, Window window, double[] probabilities, double[] cues, Smoother.Smoothed smoothed,
            Smoother.Smoothed likeliest, boolean changed, double inferenceMs) {
        this.likeliest = likeliest;
        this.cues = cues;
        this.probabilities = probabilities;
        this.changed = changed;
        this.inferenceMs = inferenceMs;
        labels = spec.labels;
        startS = window.startS;
        endS = startS + spec.signal.windowS;
        windowMode = spec.labels.get(Smoother.indexOfMax(probabilities));
        mode = smoothed.mode;
        confidence = smoothed.confidence;
        family = smoothed.family;
        ratesHz = window.ratesHz.clone();
    }

    /** Of this window alone. */
    public double probability(String label) {
        if (!labels.contains(label)) {
            throw new IllegalArgumentException("the label must be one of " + labels + "; got " + label);
        }
        return probabilities[labels.indexOf(label)];
    }

    /** Of this window alone, by index in the model's labels. */
    public double probability(int label) {
        return probabilities[label];
    }

    /** Physical measurements over the last 40 s, in the order of Python's `Cues`; NaN for one that is undefined. */
    public double[] cues() {
        return cues.clone();
    }

    /** The sensor's real rate, or 0 unless it delivered throughout the window. */
    public double rateHz(SensorKind sensor) {
        return ratesHz[sensor.ordinal()];
    }
}
