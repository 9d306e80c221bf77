package tcmh.core;

import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** A window given by a formula, and what the model file answered when it was written. Mirrors runtime/spec.py. */
final class GoldenCase {
    final double[] probabilities;
    private final double[] offsets;
    private final double[] amplitudes;
    private final double frequencyHz;

    GoldenCase(JSONObject document) throws JSONException {
        offsets = numbers(document.getJSONArray("offsets"));
        amplitudes = numbers(document.getJSONArray("amplitudes"));
        frequencyHz = document.getDouble("frequency_hz");
        probabilities = numbers(document.getJSONArray("probabilities"));
    }

    private static double[] numbers(JSONArray array) throws JSONException {
        double[] numbers = new double[array.length()];
        for (int index = 0; index < numbers.length; index++) {
            numbers[index] = array.getDouble(index);
        }
        return numbers;
    }

    float[] window(SignalSpec signal) {
        float[] window = new float[signal.sampleCount * signal.channelCount];
        for (int sample = 0; sample < signal.sampleCount; sample++) {
            double phase = 2 * Math.PI * frequencyHz * (sample / signal.rateHz);
            for (int channel = 0; channel < signal.channelCount; channel++) {
                double value = offsets[channel] + amplitudes[channel] * Math.sin(phase + channel);
                window[sample * signal.channelCount + channel] = (float) value;
            }
        }
        return window;
    }
}
