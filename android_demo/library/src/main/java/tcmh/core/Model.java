package tcmh.core;

/** A model file, loaded in its interpreter. */
public interface Model {
    ModelSpec spec();

    /** From a (samples, channels) window, row by row, and a mask by sensor, to new probabilities by label. */
    float[] predict(float[] window, float[] present);
}
