package tcmh.core;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** What a model says about itself: its labels, and every constant between the sensors and a mode. */
public final class ModelSpec {
    public static final String UNKNOWN = "unknown";

    public final String name;
    public final List<String> labels;
    public final SignalSpec signal;
    final SmootherSpec smoother;
    final RideSpec ride;
    /** Sensors without which a window gets no prediction. */
    public final List<String> requiredSensors;
    /** By label; a label without an entry is its own family. */
    final Map<String, String> families = new HashMap<>();
    final List<GoldenCase> golden = new ArrayList<>();
    /** By label and by family. */
    private final Map<String, String> roles = new HashMap<>();

    ModelSpec(JSONObject document) throws JSONException {
        name = document.getString("name");
        labels = strings(document.getJSONArray("labels"));
        signal = new SignalSpec(document.getJSONObject("signal"));
        smoother = new SmootherSpec(document.getJSONObject("smoother"));
        ride = new RideSpec(document.has("ride") ? document.getJSONObject("ride") : new JSONObject());
        JSONObject vehicles = document.getJSONObject("families");
        for (String label : labels) {
            if (vehicles.has(label)) {
                families.put(label, vehicles.getString(label));
            }
            String family = getFamily(label);
            if (!roles.containsKey(family)) {
                roles.put(family, document.has("roles")
                        ? document.getJSONObject("roles").getString(label) : Roles.infer(label, family));
            }
            roles.put(label, roles.get(family));
        }
        requiredSensors = strings(
                document.has("required_sensors") ? document.getJSONArray("required_sensors") : new JSONArray());
        JSONArray cases = document.getJSONArray("golden");
        for (int index = 0; index < cases.length(); index++) {
            golden.add(new GoldenCase(cases.getJSONObject(index)));
        }
    }

    /** Returns the role of the label or family `name`, one of the constants of Roles; "none" for any other name. */
    public String getRole(String name) {
        return roles.getOrDefault(name, Roles.NONE);
    }

    /** Returns the family of `label`, which is `label` itself unless the model groups it with others. */
    public String getFamily(String label) {
        return families.getOrDefault(label, label);
    }

    static List<String> strings(JSONArray array) throws JSONException {
        List<String> strings = new ArrayList<>();
        for (int index = 0; index < array.length(); index++) {
            strings.add(array.getString(index));
        }
        return Collections.unmodifiableList(strings);
    }
}
