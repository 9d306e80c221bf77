package tcmh.core;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.json.JSONException;
import org.json.JSONObject;

/** How samples become windows. Mirrors runtime/spec.py. */
public final class SignalSpec {
    /** In the order of the window's channels and of the mask. */
    public final List<SensorKind> sensors;
    public final double rateHz;
    public final double windowS;
    public final double minRateHz;
    public final int sampleCount;
    public final int channelCount;
    final double gapS;
    final double gapIntervals;
    final double maxHoldS;
    final double filterAboveHz;
    final double filterCutoffHz;
    final double filterHalfWidthS;
    final double gravitySpanS;

    SignalSpec(JSONObject document) throws JSONException {
        List<SensorKind> named = new ArrayList<>();
        int axisTotal = 0;
        for (String id : ModelSpec.strings(document.getJSONArray("sensors"))) {
            SensorKind sensor = SensorKind.fromId(id);
            named.add(sensor);
            axisTotal += sensor.axisCount;
        }
        sensors = Collections.unmodifiableList(named);
        rateHz = document.getDouble("rate_hz");
        windowS = document.getDouble("window_s");
        minRateHz = document.getDouble("min_rate_hz");
        gapS = document.getDouble("gap_s");
        gapIntervals = document.getDouble("gap_intervals");
        maxHoldS = document.getDouble("max_hold_s");
        filterAboveHz = document.getDouble("filter_above_hz");
        filterCutoffHz = document.getDouble("filter_cutoff_hz");
        filterHalfWidthS = document.getDouble("filter_half_width_s");
        gravitySpanS = document.getDouble("gravity_span_s");
        sampleCount = round(windowS * rateHz);
        channelCount = axisTotal;
    }

    /** The minimum, less a little, since a nominal 10 Hz can arrive at 9.4. */
    double acceptedRateHz() {
        return 0.9 * minRateHz;
    }

    /** Either kind of acceleration sets the clock, even for a model that does not take it. */
    public boolean uses(SensorKind sensor) {
        return sensor.isAcceleration() || sensors.contains(sensor);
    }

    /** Halves go to the even number, as in Python and unlike Math.round. */
    static int round(double value) {
        return (int) Math.rint(value);
    }
}
