package tcmh.web;

import org.teavm.jso.JSExport;
import org.teavm.jso.JSExportClasses;
import org.teavm.jso.JSObject;
import tcmh.core.SensorKind;
import tcmh.core.Transition;

/** The exports of the compiled module, which src/core.d.ts declares. */
@JSExportClasses({CoreModel.class, CoreRecognizer.class})
public final class Bridge {
    private Bridge() {}

    /** Returns each sensor's axis count by name, in the order of the indices that `CoreRecognizer.push` takes. */
    @JSExport
    public static JSObject getAxisCounts() {
        ObjectBuilder axisCounts = new ObjectBuilder();
        for (SensorKind sensor : SensorKind.values()) {
            axisCounts.put(sensor.id, sensor.axisCount);
        }
        return axisCounts.build();
    }

    @JSExport
    public static String formatMode(String mode, String family) {
        return Transition.describe(mode, family);
    }
}
