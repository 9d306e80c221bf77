package tcmh.core;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/** What has been dropped or missed, by kind. Counts are unboxed so that a bad sample allocates nothing either. */
public final class Faults {
    private final Map<String, long[]> counts = new HashMap<>();

    void add(String kind, int count) {
        long[] total = counts.get(kind);
        if (total == null) {
            total = new long[1];
            counts.put(kind, total);
        }
        total[0] += count;
    }

    public Map<String, Long> toMap() {
        Map<String, Long> copy = new TreeMap<>();
        for (Map.Entry<String, long[]> entry : counts.entrySet()) {
            copy.put(entry.getKey(), entry.getValue()[0]);
        }
        return copy;
    }
}
