package tcmh.core;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Sensor samples in, modes out, with no allocation per sample. Not thread-safe. Mirrors runtime/recognizer.py. */
public final class Recognizer implements SampleSink {
    public interface Listener {
        /** Called from within `push`, `pause` or `flush`. */
        void onPrediction(Prediction prediction);
    }

    public static final double DEFAULT_HOP_S = 1;
    public static final double DEFAULT_MAX_LAG_S = 2;

    private final Model model;
    private final Listener listener;
    private final Windower windower;
    private final CueTracker cueTracker;
    private final Smoother smoother;
    private String mode = ModelSpec.UNKNOWN;
    private String family = ModelSpec.UNKNOWN;

    public Recognizer(Model model, Listener listener) {
        this(model, DEFAULT_HOP_S, DEFAULT_MAX_LAG_S, listener);
    }

    /** Classifies a window every `hopS`. A window waits up to `maxLagS` of sensor time for a late sensor. */
    public Recognizer(Model model, double hopS, double maxLagS, Listener listener) {
        this.model = model;
        this.listener = listener;
        cueTracker = new CueTracker(model.spec().signal);
        smoother = new Smoother(model.spec());
        windower = new Windower(model.spec().signal, new Windower.Listener() {
            @Override
            public void onWindow(Window window) {
                classify(window);
            }
        }, hopS, maxLagS);
    }

    /** @throws ImplausibleException while most windows are what no phone measures; pushing may go on */
    @Override
    public void push(SensorKind sensor, double timeS, float[] values) {
        windower.push(sensor, timeS, values);
        windower.screening.throwError();
    }

    /** Classifies the windows that were still waiting. The next push starts a new stream. */
    @Override
    public void flush() {
        Screening ended = windower.flush();
        cueTracker.reset(Double.NEGATIVE_INFINITY);
        smoother.reset();
        mode = ModelSpec.UNKNOWN;
        family = ModelSpec.UNKNOWN;
        ended.throwError();
    }

    /**
     * The sensors go off on purpose. Classifies the windows that were still waiting, and keeps the mode: the next
     * window follows on from the last, however late it comes, and the pause counts as no fault.
     */
    public void pause() {
        windower.drain();
        smoother.pause();
        // One window is too short for cues, so a ride's windows share them. Those of a rest would hide a departure.
        if (model.spec().getRole(family).equals(Roles.VEHICLE)) {
            cueTracker.pause();
        }
        windower.screening.throwError();
    }

    /** What has been dropped or missed so far, by kind. */
    public Map<String, Long> faults() {
        return windower.faults.toMap();
    }

    /** Which sensors have been left out, and why: one sentence for each sensor and cause in a stream. */
    public List<String> notes() {
        return new ArrayList<>(windower.notes);
    }

    /** Why the latest window got no mode (too slow, frozen or implausible acceleration); null if it got one. */
    public String refusal() {
        return windower.screening.refusal;
    }

    /** The rate of acceleration while it is too slow for the model, which then gets no window; else 0. */
    public double refusedRateHz() {
        return windower.screening.refusedRateHz;
    }

    private void classify(Window window) {
        ModelSpec spec = model.spec();
        for (String sensor : spec.requiredSensors) {
            if (window.present[spec.signal.sensors.indexOf(SensorKind.fromId(sensor))] == 0) {
                String note = "windows without " + sensor + " get no mode, because the model requires that sensor";
                windower.faults.add("windows without a required sensor", 1);
                if (!windower.notes.contains(note)) {
                    windower.notes.add(note);
                }
                return;
            }
        }
        long beganNs = System.nanoTime();
        float[] answer = model.predict(window.values, window.present);
        double inferenceMs = (System.nanoTime() - beganNs) / 1e6;
        double[] probabilities = new double[answer.length];
        for (int label = 0; label < answer.length; label++) {
            probabilities[label] = answer[label];
        }
        String role = spec.getRole(spec.labels.get(Smoother.indexOfMax(probabilities)));
        double[] cues = cueTracker.update(window, role.equals(Roles.ON_FOOT));
        Smoother.Smoothed smoothed = smoother.update(window.startS + spec.signal.windowS, probabilities, cues);
        boolean changed = !smoothed.mode.equals(mode) || !smoothed.family.equals(family);
        mode = smoothed.mode;
        family = smoothed.family;
        Smoother.Smoothed likeliest = mode.equals(ModelSpec.UNKNOWN) ? smoother.findLikeliest() : smoothed;
        listener.onPrediction(
                new Prediction(spec, window, probabilities, cues, smoothed, likeliest, changed, inferenceMs));
    }
}
