package tcmh.web;

import java.util.Map;
import org.teavm.jso.JSExport;
import org.teavm.jso.JSObject;
import tcmh.core.ImplausibleException;
import tcmh.core.ModelSpec;
import tcmh.core.Prediction;
import tcmh.core.Recognizer;
import tcmh.core.SensorKind;
import tcmh.core.Transition;
import tcmh.core.TransitionFinder;

/** Adapts Recognizer and TransitionFinder to JavaScript values with the Python runtime's field names. */
public final class CoreRecognizer {
    /** Its methods are called in the middle of the core's updates, so they must not throw. */
    public interface Listener extends JSObject {
        void onPrediction(JSObject prediction);

        void onTransition(JSObject transition);

        void onImplausible(String message);

        void onTooSlow(String message);
    }

    private static final SensorKind[] SENSORS = SensorKind.values();
    private static final String[] CUE_NAMES = {
        "vibration_m_s2", "sway_m_s2", "jerk_m_s3", "heave_m_s3", "turning", "cornering", "magnetic_change_ut_s",
        "stabilized"
    };
    private static final String TOO_SLOW_FAULT = "windows with too slow acceleration";

    private final ModelSpec spec;
    private final Listener listener;
    private final Recognizer recognizer;
    private final float[] values = new float[3];
    private TransitionFinder transitionFinder;
    /** Null until the stream's first prediction. */
    private Prediction latest;
    private boolean isFamilyKnown;
    private long tooSlowCount;

    @JSExport
    public CoreRecognizer(CoreModel model, double hopS, double maxLagS, Listener listener) {
        spec = model.spec();
        this.listener = listener;
        recognizer = new Recognizer(model, hopS, maxLagS, this::emitPrediction);
    }

    @JSExport
    public void push(int sensorIndex, double timeS, double x, double y, double z) {
        values[0] = (float) x;
        values[1] = (float) y;
        values[2] = (float) z;
        try {
            recognizer.push(SENSORS[sensorIndex], timeS, values);
        } catch (ImplausibleException error) {
            listener.onImplausible(error.getMessage());
        }
        checkRate();
    }

    @JSExport
    public void flush() {
        try {
            recognizer.pause(); // classifies the pending windows, whose rate `flush` would reset before `checkRate`
            checkRate();
        } catch (ImplausibleException error) {
            listener.onImplausible(error.getMessage());
        }
        recognizer.flush();
        endTransitions();
        tooSlowCount = getTooSlowCount();
    }

    @JSExport
    public JSObject getStatus() {
        ObjectBuilder faults = new ObjectBuilder();
        for (Map.Entry<String, Long> fault : recognizer.faults().entrySet()) {
            faults.put(fault.getKey(), fault.getValue());
        }
        return new ObjectBuilder().put("faults", faults.build()).put("notes", recognizer.notes())
                .put("refusal", recognizer.refusal()).build();
    }

    /** As in Python, reports each window that is too slow until the stream's first prediction. */
    private void checkRate() {
        if (latest == null && recognizer.refusedRateHz() > 0 && getTooSlowCount() > tooSlowCount) {
            tooSlowCount = getTooSlowCount();
            listener.onTooSlow(recognizer.refusal());
        }
    }

    private long getTooSlowCount() {
        return recognizer.faults().getOrDefault(TOO_SLOW_FAULT, 0L);
    }

    private void emitPrediction(Prediction prediction) {
        // The finder's times never decrease, so a clock reset needs a new one.
        if (latest == null || prediction.startS < latest.startS) {
            endTransitions();
            transitionFinder = new TransitionFinder(spec);
        }
        latest = prediction;
        listener.onPrediction(convertPrediction(prediction));
        Transition transition = transitionFinder.update(prediction, 0, 0);
        if (transition != null) {
            emitTransition(transition);
        }
    }

    private void endTransitions() {
        if (isFamilyKnown) {
            emitTransition(Transition.unknown(Math.round(1000 * latest.endS)));
        }
        latest = null;
    }

    private void emitTransition(Transition transition) {
        isFamilyKnown = !transition.family.equals(ModelSpec.UNKNOWN);
        listener.onTransition(new ObjectBuilder().put("mode", transition.mode).put("family", transition.family)
                .put("confidence", transition.confidence).put("time_s", transition.timeMs / 1000.0).build());
    }

    private JSObject convertPrediction(Prediction prediction) {
        ObjectBuilder probabilities = new ObjectBuilder();
        for (int index = 0; index < spec.labels.size(); index++) {
            probabilities.put(spec.labels.get(index), prediction.probability(index));
        }
        ObjectBuilder ratesHz = new ObjectBuilder();
        for (SensorKind sensor : SENSORS) {
            if (prediction.rateHz(sensor) > 0) {
                ratesHz.put(sensor.id, prediction.rateHz(sensor));
            }
        }
        ObjectBuilder cues = new ObjectBuilder();
        double[] cueValues = prediction.cues();
        for (int index = 0; index < cueValues.length; index++) {
            cues.put(CUE_NAMES[index], cueValues[index]);
        }
        return new ObjectBuilder().put("start_s", prediction.startS).put("end_s", prediction.endS)
                .put("window_mode", prediction.windowMode).put("probabilities", probabilities.build())
                .put("mode", prediction.mode).put("confidence", prediction.confidence).put("family", prediction.family)
                .put("changed", prediction.changed).put("rates_hz", ratesHz.build()).put("cues", cues.build()).build();
    }
}
