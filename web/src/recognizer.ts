import * as core from "./core.js";
import { ImplausibleError, InputError, TooSlowError, wrapError } from "./errors.js";
import { Model } from "./model.js";
import type { Prediction, Sensor, Transition } from "./types.js";

export interface RecognizerOptions {
  /** The interval between windows. Default: 1. */
  hop_s?: number;
  /** How long a window waits for a late sensor, on the samples' clock. Default: 2. */
  max_lag_s?: number;
  onPrediction?: (prediction: Prediction) => void;
  onTransition?: (transition: Transition) => void;
}

const AXIS_COUNTS = core.getAxisCounts();
const SENSORS = Object.keys(AXIS_COUNTS);

/** Return the text to display: the mode, or "road vehicle" or "rail vehicle" while only the family is known. */
export function formatMode({ mode, family }: { mode: string; family: string }): string {
  return core.formatMode(mode, family);
}

/** Classifies one device's stream of samples. Listeners are called from within `push` and `flush`. */
export class Recognizer {
  readonly model: Model;
  readonly #core: core.CoreRecognizer;
  readonly #options: RecognizerOptions;
  #predictions: Prediction[] = [];
  #transitions: Transition[] = [];
  #error: InputError | undefined;

  constructor(model: Model, options: RecognizerOptions = {}) {
    if (!(model instanceof Model)) throw new InputError("model must be the result of `await loadModel()`");
    this.model = model;
    this.#options = options;
    try {
      this.#core = new core.CoreRecognizer(model.core, options.hop_s ?? 1, options.max_lag_s ?? 2, {
        onPrediction: (prediction) => this.#predictions.push(prediction),
        onTransition: (transition) => this.#transitions.push(transition),
        onImplausible: (message) => (this.#error = new ImplausibleError(message)),
        onTooSlow: (message) => (this.#error = new TooSlowError(message)),
      });
    } catch (error) {
      throw wrapError(error);
    }
  }

  /** The counts of dropped samples and missed windows, by kind. */
  get faults(): Record<string, number> {
    return this.#core.getStatus().faults;
  }

  /** One sentence for each sensor that was excluded from a stream's windows, with the cause. */
  get notes(): string[] {
    return this.#core.getStatus().notes;
  }

  /** Why the latest window gave no prediction, or null. */
  get refusal(): string | null {
    return this.#core.getStatus().refusal;
  }

  /**
   * Add one sample, and return the predictions that it completes. Throws ImplausibleError while most windows are
   * implausible, and TooSlowError while the stream has never been fast enough. Pushing may continue afterwards.
   */
  push(sensor: Sensor, time_s: number, values: ArrayLike<number> | number): Prediction[] {
    const sensorIndex = SENSORS.indexOf(sensor);
    if (sensorIndex < 0) throw new InputError(`the sensor must be one of ${SENSORS.join(", ")}; got ${sensor}`);
    const axes = typeof values === "number" ? [values] : (values as ArrayLike<unknown> | undefined);
    if (axes?.length !== AXIS_COUNTS[sensor]) {
      throw new InputError(`${sensor} takes ${AXIS_COUNTS[sensor]} value(s); got ${JSON.stringify(values)}`);
    }
    this.#core.push(sensorIndex, parseNumber(time_s), parseNumber(axes[0]), parseNumber(axes[1]), parseNumber(axes[2]));
    return this.#dispatchResults();
  }

  /** End the stream, and return the pending predictions. The mode becomes unknown; the next push starts a stream. */
  flush(): Prediction[] {
    this.#core.flush();
    if (this.#error) this.#predictions = []; // they belong to the rejected stream
    return this.#dispatchResults();
  }

  #dispatchResults(): Prediction[] {
    const error = this.#error;
    this.#error = undefined;
    const predictions = error ? [] : this.#predictions.splice(0);
    for (const prediction of predictions) this.#options.onPrediction?.(prediction);
    for (const transition of this.#transitions.splice(0)) this.#options.onTransition?.(transition);
    if (error) throw error;
    return predictions;
  }
}

/** Return `value`, or NaN for a missing one, which the core counts as an invalid sample. */
function parseNumber(value: unknown): number {
  if (typeof value === "number") return value;
  if (value == null) return NaN;
  throw new InputError(`times and values must be numbers; got a value of type ${typeof value}`);
}
