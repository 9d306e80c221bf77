package tcmh.core;

/** A model's input. The windower fills the same one each time. */
final class Window {
    double startS;
    /** (samples, channels), row by row; zeros for an absent sensor. */
    final float[] values;
    /** By the model's sensors, 1 or 0. */
    final float[] present;
    /** By SensorKind's ordinal; 0 unless the sensor delivered throughout. */
    final double[] ratesHz = new double[SensorKind.values().length];

    Window(SignalSpec signal) {
        values = new float[signal.sampleCount * signal.channelCount];
        present = new float[signal.sensors.size()];
    }
}
