package tcmh.replay;

import java.io.IOException;
import java.nio.ByteBuffer;
import tcmh.core.Metadata;
import tcmh.core.Model;
import tcmh.core.ModelSpec;

/** A model's metadata, with answers that come in turn from a script instead of an interpreter. */
final class ScriptedModel implements Model {
    private final ModelSpec spec;
    private final float[][] answers;
    private int count;

    ScriptedModel(ByteBuffer file, float[][] answers) throws IOException {
        spec = Metadata.readSpec(file);
        this.answers = answers;
    }

    @Override
    public ModelSpec spec() {
        return spec;
    }

    @Override
    public float[] predict(float[] window, float[] present) {
        return answers[count++ % answers.length];
    }
}
