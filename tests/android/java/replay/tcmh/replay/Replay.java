package tcmh.replay;

import com.sun.management.ThreadMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import tcmh.android.TfliteModel;
import tcmh.core.ImplausibleException;
import tcmh.core.Model;
import tcmh.core.ModelSpec;
import tcmh.core.Prediction;
import tcmh.core.Recognizer;
import tcmh.core.RecordingWriter;
import tcmh.core.SampleSink;
import tcmh.core.SelfTest;
import tcmh.core.SensorKind;

/** Runs the Java library for Python's tests: a JSON request a line in, a JSON reply a line out. */
public final class Replay {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private static Trace loaded;

    public static void main(String[] arguments) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            try {
                System.out.println(answer(new JSONObject(line)));
            } catch (IOException | IllegalArgumentException error) {
                System.out.println(new JSONObject().put("error", error.getMessage()));
            }
        }
    }

    private static JSONObject answer(JSONObject request) throws IOException, JSONException {
        if (request.has("trace")) {
            loaded = new Trace(Path.of(request.getString("trace")));
        }
        return switch (request.getString("command")) {
            case "classify" -> classify(request);
            case "measure" -> measure(request);
            case "record" -> record(request);
            case "self_test" -> {
                SelfTest result = new SelfTest(open(request));
                yield new JSONObject().put("passed", result.passed())
                        .put("differences", new JSONArray(result.differences));
            }
            default -> throw new AssertionError(request);
        };
    }

    private static Model open(JSONObject request) throws IOException, JSONException {
        byte[] bytes = Files.readAllBytes(Path.of(request.getString("model")));
        ByteBuffer file = ByteBuffer.allocateDirect(bytes.length).put(bytes).rewind();
        JSONArray script = request.optJSONArray("script");
        if (script == null) {
            return new TfliteModel(file);
        }
        float[][] answers = new float[script.length()][script.getJSONArray(0).length()];
        for (int row = 0; row < answers.length; row++) {
            for (int label = 0; label < answers[row].length; label++) {
                answers[row][label] = (float) script.getJSONArray(row).getDouble(label);
            }
        }
        return new ScriptedModel(file, answers);
    }

    private static Recognizer recognizer(Model model, JSONObject request, Recognizer.Listener listener)
            throws JSONException {
        return new Recognizer(model, request.getDouble("hop_s"), Recognizer.DEFAULT_MAX_LAG_S, listener);
    }

    /** Also writes each window, and then its mask, to the file named by `windows`. */
    private static JSONObject classify(JSONObject request) throws IOException, JSONException {
        Model model = open(request);
        List<float[]> inputs = new ArrayList<>();
        Model spy = new Model() {
            @Override
            public ModelSpec spec() {
                return model.spec();
            }

            @Override
            public float[] predict(float[] window, float[] present) {
                inputs.addAll(List.of(window.clone(), present.clone()));
                return model.predict(window, present);
            }
        };
        List<Prediction> predictions = new ArrayList<>();
        Recognizer recognizer = recognizer(spy, request, predictions::add);
        List<String> errors = new ArrayList<>();
        double pauseAtS = request.optDouble("pause_at_s", Double.POSITIVE_INFINITY);
        loaded.playTo(new SampleSink() {
            private boolean hasPaused;

            @Override
            public void push(SensorKind sensor, double timeS, float[] values) {
                if (!hasPaused && timeS >= pauseAtS && Double.isFinite(pauseAtS)) {
                    hasPaused = true;
                    recognizer.pause();
                }
                noting(() -> recognizer.push(sensor, timeS, values));
            }

            @Override
            public void flush() {
                noting(recognizer::flush);
            }

            private void noting(Runnable step) {
                try {
                    step.run();
                } catch (ImplausibleException error) {
                    errors.add(error.getMessage());
                }
            }
        });
        try (OutputStream out = Files.newOutputStream(Path.of(request.getString("windows")))) {
            for (float[] input : inputs) {
                ByteBuffer bytes = ByteBuffer.allocate(input.length * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
                bytes.asFloatBuffer().put(input);
                out.write(bytes.array());
            }
        }
        JSONArray described = new JSONArray();
        for (Prediction prediction : predictions) {
            described.put(describe(prediction, model.spec()));
        }
        return new JSONObject().put("predictions", described).put("faults", new JSONObject(recognizer.faults()))
                .put("notes", new JSONArray(recognizer.notes())).put("errors", new JSONArray(errors));
    }

    private static JSONObject describe(Prediction prediction, ModelSpec spec) throws JSONException {
        JSONObject probabilities = new JSONObject();
        for (int label = 0; label < spec.labels.size(); label++) {
            probabilities.put(spec.labels.get(label), prediction.probability(label));
        }
        JSONObject ratesHz = new JSONObject();
        for (SensorKind sensor : SensorKind.values()) {
            if (prediction.rateHz(sensor) > 0) {
                ratesHz.put(sensor.id, prediction.rateHz(sensor));
            }
        }
        JSONArray cues = new JSONArray();
        for (double cue : prediction.cues()) {
            cues.put(Double.isNaN(cue) ? JSONObject.NULL : cue);
        }
        return new JSONObject().put("cues", cues).put("start_s", prediction.startS).put("end_s", prediction.endS)
                .put("window_mode", prediction.windowMode).put("probabilities", probabilities)
                .put("mode", prediction.mode).put("confidence", prediction.confidence).put("family", prediction.family)
                .put("changed", prediction.changed).put("rates_hz", ratesHz);
    }

    private static JSONObject measure(JSONObject request) throws IOException, JSONException {
        int[] windowCount = {0};
        Model model = open(request);
        long initialBytes = allocatedBytes();
        Recognizer recognizer = recognizer(model, request, prediction -> windowCount[0]++);
        long readyBytes = allocatedBytes();
        long beganNs = THREADS.getCurrentThreadCpuTime();
        loaded.playTo(recognizer);
        double cpuS = (THREADS.getCurrentThreadCpuTime() - beganNs) / 1e9;
        long streamBytes = allocatedBytes() - readyBytes;
        return new JSONObject().put("samples", loaded.size()).put("windows", windowCount[0]).put("cpu_s", cpuS)
                .put("setup_bytes", readyBytes - initialBytes).put("stream_bytes", streamBytes);
    }

    private static JSONObject record(JSONObject request) throws IOException, JSONException {
        try (OutputStream out = Files.newOutputStream(Path.of(request.getString("out")))) {
            RecordingWriter writer = new RecordingWriter(out);
            SampleSink sink = new SampleSink() {
                @Override
                public void push(SensorKind sensor, double timeS, float[] values) {
                    try {
                        writer.write(sensor, timeS, values);
                    } catch (IOException error) {
                        throw new AssertionError(error);
                    }
                }

                @Override
                public void flush() {}
            };
            long readyBytes = allocatedBytes();
            loaded.playTo(sink);
            writer.flush();
            long streamBytes = allocatedBytes() - readyBytes;
            return new JSONObject().put("stream_bytes", streamBytes);
        }
    }

    private static long allocatedBytes() {
        return THREADS.getCurrentThreadAllocatedBytes();
    }
}
