package tcmh.replay;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import tcmh.core.SampleSink;
import tcmh.core.SensorKind;

/** Samples in arrival order, as tests/android/traces.py writes them. */
public final class Trace {
    private static final int ROW_BYTES = 24;
    private static final SensorKind[] KINDS = SensorKind.values();

    private final ByteBuffer rows;

    public Trace(Path path) throws IOException {
        rows = ByteBuffer.wrap(Files.readAllBytes(path)).order(ByteOrder.LITTLE_ENDIAN);
    }

    public int size() {
        return rows.limit() / ROW_BYTES;
    }

    public void playTo(SampleSink sink) {
        float[] values = new float[3];
        for (int row = 0; row < rows.limit(); row += ROW_BYTES) {
            for (int axis = 0; axis < 3; axis++) {
                values[axis] = rows.getFloat(row + 12 + 4 * axis);
            }
            sink.push(KINDS[rows.getInt(row + 8)], rows.getDouble(row), values);
        }
        sink.flush();
    }
}
