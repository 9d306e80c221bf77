package tcmh.days;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import tcmh.core.SensorKind;

/** What a phone goes through, as tests/android/days.py writes it: clips end to end, and spans of motion. */
final class Days {
    interface Sink {
        void push(SensorKind sensor, double timeS, float[] values);
    }

    private record Samples(double[] timeS, double[] values) {}

    /** The clip's time 0 falls at `originS`. */
    private record Piece(Map<SensorKind, Samples> clip, double originS, double endS) {}

    private record Motion(double startS, double latencyS) {}

    final double endS;
    private final TreeMap<Double, Piece> piecesByStart = new TreeMap<>();
    private final TreeMap<Double, Motion> motionsByEnd = new TreeMap<>();

    Days(JSONObject document) throws IOException, JSONException {
        Map<String, Map<SensorKind, Samples>> clips = new HashMap<>();
        JSONArray pieces = document.getJSONArray("pieces");
        for (int index = 0; index < pieces.length(); index++) {
            JSONArray row = pieces.getJSONArray(index);
            if (!clips.containsKey(row.getString(0))) {
                clips.put(row.getString(0), readClip(row.getString(0)));
            }
            Piece piece = new Piece(clips.get(row.getString(0)), row.getDouble(1), row.getDouble(3));
            piecesByStart.put(row.getDouble(2), piece);
        }
        endS = piecesByStart.lastEntry().getValue().endS;
        JSONArray motions = document.getJSONArray("motions");
        for (int index = 0; index < motions.length(); index++) {
            JSONArray row = motions.getJSONArray(index);
            motionsByEnd.put(row.getDouble(1), new Motion(row.getDouble(0), row.getDouble(2)));
        }
    }

    /** When a significant-motion sensor that is armed at `armedS` fires. */
    double nextTriggerS(double armedS) {
        double firstS = Double.POSITIVE_INFINITY; // spans overlap, so the first to end may not be the first to fire
        for (Map.Entry<Double, Motion> span : motionsByEnd.tailMap(armedS).entrySet()) {
            double firedS = Math.max(armedS, span.getValue().startS) + span.getValue().latencyS;
            if (firedS <= span.getKey()) {
                firstS = Math.min(firstS, firedS);
            }
        }
        return firstS;
    }

    /** A recording that is faster than `rateHz` is averaged down, as a sensor's own filter would do. */
    void play(SensorKind sensor, double rateHz, double fromS, double untilS, Sink sink) {
        float[] values = new float[3];
        for (Map.Entry<Double, Piece> entry : piecesByStart.subMap(piecesByStart.floorKey(fromS), untilS).entrySet()) {
            Piece piece = entry.getValue();
            Samples samples = piece.clip.get(sensor);
            if (samples == null) {
                continue;
            }
            double[] timeS = samples.timeS;
            int stride = Math.max((int) (1.05 * timeS.length / timeS[timeS.length - 1] / rateHz), 1);
            int stop = countBefore(timeS, Math.min(untilS, piece.endS) - piece.originS);
            int first = countBefore(timeS, Math.max(fromS, entry.getKey()) - piece.originS);
            for (int last = first + stride - 1 - first % stride; last < stop; last += stride) {
                Arrays.fill(values, 0);
                for (int row = last - stride + 1; row <= last; row++) {
                    for (int axis = 0; axis < sensor.axisCount; axis++) {
                        values[axis] += samples.values[axis * timeS.length + row] / stride;
                    }
                }
                sink.push(sensor, piece.originS + timeS[last], values);
            }
        }
    }

    private static int countBefore(double[] timeS, double limitS) {
        int found = Arrays.binarySearch(timeS, limitS);
        return found < 0 ? -found - 1 : found;
    }

    private static Map<SensorKind, Samples> readClip(String folder) throws IOException {
        Map<SensorKind, Samples> clip = new EnumMap<>(SensorKind.class);
        for (SensorKind sensor : SensorKind.values()) {
            Path path = Path.of(folder, sensor.id);
            if (Files.exists(path)) {
                var numbers = ByteBuffer.wrap(Files.readAllBytes(path)).order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer();
                int count = numbers.remaining() / (1 + sensor.axisCount);
                Samples samples = new Samples(new double[count], new double[count * sensor.axisCount]);
                numbers.get(samples.timeS).get(samples.values);
                clip.put(sensor, samples);
            }
        }
        return clip;
    }
}
