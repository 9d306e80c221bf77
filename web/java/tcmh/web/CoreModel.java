package tcmh.web;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.teavm.jso.JSExport;
import org.teavm.jso.JSFunctor;
import org.teavm.jso.JSObject;
import org.teavm.jso.typedarrays.Float32Array;
import org.teavm.jso.typedarrays.Int8Array;
import tcmh.core.Metadata;
import tcmh.core.Model;
import tcmh.core.ModelSpec;
import tcmh.core.SelfTest;
import tcmh.core.SensorKind;

/** A model file's metadata, with a JavaScript function as its interpreter. */
public final class CoreModel implements Model {
    @JSFunctor
    public interface Predict extends JSObject {
        Float32Array call(Float32Array window, Float32Array present);
    }

    private final ModelSpec spec;
    private final Predict interpreter;

    @JSExport
    public CoreModel(Int8Array file, Predict interpreter) throws IOException {
        spec = Metadata.readSpec(ByteBuffer.wrap(file.toJavaArray()));
        this.interpreter = interpreter;
    }

    @Override
    public ModelSpec spec() {
        return spec;
    }

    @Override
    public float[] predict(float[] window, float[] present) {
        return interpreter.call(Float32Array.fromJavaArray(window), Float32Array.fromJavaArray(present)).toJavaArray();
    }

    @JSExport
    public JSObject getSpec() {
        ObjectBuilder roles = new ObjectBuilder();
        for (String label : spec.labels) {
            roles.put(label, spec.getRole(label));
        }
        List<String> sensors = new ArrayList<>();
        for (SensorKind sensor : spec.signal.sensors) {
            sensors.add(sensor.id);
        }
        ObjectBuilder signal = new ObjectBuilder().put("sensors", sensors).put("rate_hz", spec.signal.rateHz)
                .put("window_s", spec.signal.windowS).put("min_rate_hz", spec.signal.minRateHz);
        return new ObjectBuilder().put("name", spec.name).put("labels", spec.labels).put("roles", roles.build())
                .put("signal", signal.build()).build();
    }

    @JSExport
    public JSObject runSelfTest() {
        SelfTest result = new SelfTest(this);
        return new ObjectBuilder().put("passed", result.passed()).put("differences", result.differences)
                .put("median_ms", result.medianMs).put("slowest_ms", result.slowestMs).build();
    }
}
