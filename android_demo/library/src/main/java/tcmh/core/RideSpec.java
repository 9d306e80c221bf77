package tcmh.core;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** What training has learned about rides. Mirrors runtime/spec.py, and runtime/migration.py for format 2. */
final class RideSpec {
    /** The first six are of the cues from sway to magnetic change, in that order. */
    static final List<String> FEATURES =
            Arrays.asList("sway", "jerk", "heave", "turning", "cornering", "magnetic", "stops", "bias");

    /** A linear function of clipped features, from which an undefined feature drops out. */
    static final class Logit {
        /** Each has the feature's index, then its weight, offset, and lowest and highest value. */
        private final List<double[]> terms = new ArrayList<>();

        double compute(double[] features) {
            double sum = 0;
            for (double[] term : terms) {
                double feature = features[(int) term[0]];
                sum += Double.isNaN(feature) ? 0 : term[1] * Math.min(Math.max(feature, term[3]), term[4]) + term[2];
            }
            return sum;
        }

        private void add(String feature, double weight, double offset, double low, double high) {
            if (FEATURES.contains(feature)) { // any other feature is never defined
                terms.add(new double[] {FEATURES.indexOf(feature), weight, offset, low, high});
            }
        }
    }

    private static final double MAX_FEATURE = 3;

    /** By vehicle family, against rest. */
    final Map<String, Logit> stabilized;
    final Map<String, Logit> unstabilized;
    /** By label, within its family. */
    final Map<String, Logit> modes;
    /** The family of each label of `modes` that has no output. */
    final Map<String, String> familyOnly = new HashMap<>();
    final double windowPower;
    final double familyPower;
    final double neutralLogit;
    final double vehiclePower;
    final double restPower;
    final double windowFloor;

    /** `document` is empty in format 1. Formats 1 and 2 have no family logits, so they use no constant of those. */
    RideSpec(JSONObject document) throws JSONException {
        stabilized = readLogits(document, "stabilized");
        unstabilized = readLogits(document, "unstabilized");
        modes = readLogits(document, "modes");
        for (String label : listKeys(document, "family_only")) {
            familyOnly.put(label, document.getJSONObject("family_only").getString(label));
        }
        for (String label : listKeys(document, "weights")) {
            double[] weights = numbers(document.getJSONObject("weights").getJSONArray(label));
            modes.put(label, migrate(weights, numbers(document.getJSONArray("centres"))));
        }
        windowPower = document.optDouble("window_power", 1);
        familyPower = document.optDouble("family_power", 0);
        neutralLogit = document.optDouble("neutral_logit", 0);
        vehiclePower = document.optDouble("vehicle_power", 0);
        restPower = document.optDouble("rest_power", 0);
        windowFloor = document.optDouble("window_floor", 0);
    }

    private static Logit migrate(double[] weights, double[] centres) {
        Logit logit = new Logit();
        logit.add("stops", weights[0] * 0.29, weights[0] * (0.07 - centres[0]), -MAX_FEATURE, MAX_FEATURE);
        logit.add("sway", weights[3] * 0.93, weights[3] * (-0.08 - centres[3]), -MAX_FEATURE, MAX_FEATURE);
        logit.add("bias", weights[4], 0, 1, 1);
        return logit;
    }

    private static Map<String, Logit> readLogits(JSONObject document, String key) throws JSONException {
        Map<String, Logit> logits = new HashMap<>();
        for (String name : listKeys(document, key)) {
            JSONArray terms = document.getJSONObject(key).getJSONArray(name);
            Logit logit = new Logit();
            for (int index = 0; index < terms.length(); index++) {
                JSONArray term = terms.getJSONArray(index);
                logit.add(term.getString(0), term.getDouble(1), term.getDouble(2),
                        term.getDouble(3), term.getDouble(4));
            }
            logits.put(name, logit);
        }
        return logits;
    }

    private static List<String> listKeys(JSONObject document, String key) throws JSONException {
        List<String> keys = new ArrayList<>();
        if (document.has(key)) {
            for (Iterator<String> names = document.getJSONObject(key).keys(); names.hasNext(); ) {
                keys.add(names.next());
            }
        }
        return keys;
    }

    static double[] numbers(JSONArray array) throws JSONException {
        double[] numbers = new double[array.length()];
        for (int index = 0; index < numbers.length; index++) {
            numbers[index] = array.getDouble(index);
        }
        return numbers;
    }
}
