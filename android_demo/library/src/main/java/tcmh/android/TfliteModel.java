package tcmh.android;

import android.content.Context;
import android.content.res.AssetFileDescriptor;
import java.io.Closeable;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel.MapMode;
import java.util.Collections;
import java.util.Map;
import org.tensorflow.lite.Interpreter;
import tcmh.core.Metadata;
import tcmh.core.Model;
import tcmh.core.ModelSpec;

/** A .tflite file in the TFLite or LiteRT interpreter, on one thread. Not thread-safe. */
public final class TfliteModel implements Model, Closeable {
    private final ModelSpec spec;
    private final Interpreter interpreter;
    private final ByteBuffer windowBytes;
    private final ByteBuffer presentBytes;
    private final ByteBuffer outputBytes;
    private final Object[] inputs;
    private final Map<Integer, Object> outputs;

    /** The interpreter needs a direct or mapped buffer, and keeps it. */
    public TfliteModel(ByteBuffer file) throws IOException {
        spec = Metadata.readSpec(file);
        try {
            interpreter = new Interpreter(file, new Interpreter.Options().setNumThreads(1));
        } catch (IllegalArgumentException | IllegalStateException error) {
            throw new IOException("the interpreter cannot load the model: " + error.getMessage(), error);
        }
        windowBytes = floats(spec.signal.sampleCount * spec.signal.channelCount);
        presentBytes = floats(spec.signal.sensors.size());
        outputBytes = floats(spec.labels.size());
        boolean isWindowFirst = interpreter.getInputTensor(0).numDimensions() == 3; // converters pick the order
        inputs = isWindowFirst ? new Object[] {windowBytes, presentBytes} : new Object[] {presentBytes, windowBytes};
        outputs = Collections.<Integer, Object>singletonMap(0, outputBytes);
    }

    /** Maps a model from the APK, where Gradle stores .tflite assets uncompressed. */
    public static TfliteModel fromAsset(Context context, String name) throws IOException {
        try (AssetFileDescriptor asset = context.getAssets().openFd(name);
                FileInputStream apk = new FileInputStream(asset.getFileDescriptor())) {
            return new TfliteModel(apk.getChannel().map(MapMode.READ_ONLY, asset.getStartOffset(), asset.getLength()));
        }
    }

    @Override
    public ModelSpec spec() {
        return spec;
    }

    @Override
    public float[] predict(float[] window, float[] present) {
        windowBytes.asFloatBuffer().put(window);
        presentBytes.asFloatBuffer().put(present);
        interpreter.runForMultipleInputsOutputs(inputs, outputs);
        outputBytes.rewind();
        float[] probabilities = new float[spec.labels.size()];
        outputBytes.asFloatBuffer().get(probabilities);
        return probabilities;
    }

    @Override
    public void close() {
        interpreter.close();
    }

    private static ByteBuffer floats(int count) {
        return ByteBuffer.allocateDirect(count * Float.BYTES).order(ByteOrder.nativeOrder());
    }
}
