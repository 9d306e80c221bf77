// Fields keep the Python runtime's names.

/** Units: m/s², m/s², rad/s, µT and hPa, with Android's axes and signs. */
export type Sensor = "accelerometer" | "linear_acceleration" | "gyroscope" | "magnetometer" | "pressure";

export type Role = "stationary" | "on_foot" | "cycle" | "vehicle" | "none";

export interface ModelSpec {
  name: string;
  labels: string[];
  /** By label. */
  roles: Record<string, Role>;
  signal: { sensors: Sensor[]; rate_hz: number; window_s: number; min_rate_hz: number };
}

export interface SelfTest {
  passed: boolean;
  /** For each golden window, the largest difference from the probabilities stored in the file. */
  differences: number[];
  median_ms: number;
  slowest_ms: number;
}

/** Physical measurements over the last 40 s. NaN marks one that the sensors, or the time so far, cannot show. */
export interface Cues {
  vibration_m_s2: number;
  sway_m_s2: number;
  jerk_m_s3: number;
  heave_m_s3: number;
  turning: number;
  cornering: number;
  magnetic_change_ut_s: number;
  stabilized: number;
}

/** The result for one window. Times are on the samples' clock. */
export interface Prediction {
  start_s: number;
  end_s: number;
  /** The most probable label of this window alone. */
  window_mode: string;
  /** Of this window alone, by label. */
  probabilities: Record<string, number>;
  /** The smoothed mode, or "unknown". */
  mode: string;
  confidence: number;
  /** "road", "rail", another mode, or "unknown". It can be known when `mode` is not. */
  family: string;
  /** True if `mode` or `family` differs from the previous prediction's. */
  changed: boolean;
  /** The measured rates of the sensors that delivered throughout the window. */
  rates_hz: Partial<Record<Sensor, number>>;
  cues: Cues;
}

/** A debounced change of mode or family. */
export interface Transition {
  mode: string;
  family: string;
  confidence: number;
  /** When the change began, on the samples' clock. It is detected later. */
  time_s: number;
}
