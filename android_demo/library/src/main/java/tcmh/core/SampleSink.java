package tcmh.core;

/** Where a stream of sensor samples goes. */
public interface SampleSink {
    /** Takes one sample. `values` is copied, so the caller may reuse it. */
    void push(SensorKind sensor, double timeS, float[] values);

    /** Ends the stream. */
    void flush();
}
