// Runs the package for Python's tests, with the requests and replies of tests/android/java/replay.

import { ImplausibleError, InputError, loadModel, Model, Recognizer, TooSlowError } from "./tcmh.js";

const SENSORS = ["accelerometer", "linear_acceleration", "gyroscope", "magnetometer", "pressure"];
const ROW_BYTES = 24; // ROW in tests/android/traces.py

async function fetchBytes(url) {
  return (await fetch(url)).arrayBuffer();
}

/** Return the model at `url`. With `script`, its probabilities are the rows of `script` in a cycle. */
async function openModel(url, script) {
  if (!script) return loadModel(url);
  const model = new Model(new Uint8Array(await fetchBytes(url)));
  let callCount = 0;
  model.interpreter = { predict: () => Float32Array.from(script[callCount++ % script.length]) };
  return model;
}

/** Return the rows of the trace at `url`, as the arguments of `push`. */
export async function readTrace(url) {
  const buffer = await fetchBytes(url);
  const view = new DataView(buffer);
  return Array.from({ length: buffer.byteLength / ROW_BYTES }, (_, index) => {
    const offset = index * ROW_BYTES;
    const sensor = SENSORS[view.getInt32(offset + 8, true)];
    return [sensor, view.getFloat64(offset, true), new Float32Array(buffer, offset + 12, sensor === "pressure" ? 1 : 3)];
  });
}

/** Return the results for `trace`, and upload each window followed by its mask to the URL `windows`. */
async function classify(model, { trace, hop_s, windows }) {
  const [inputs, predictions, errors] = [[], [], []];
  const { predict } = model.interpreter;
  model.interpreter.predict = (window, present) => {
    inputs.push(window.slice(), present.slice());
    return predict(window, present);
  };
  const recognizer = new Recognizer(model, { hop_s });
  function collectResults(action) {
    try {
      predictions.push(...action().map((prediction) => ({ ...prediction, cues: Object.values(prediction.cues) })));
    } catch (error) {
      if (error instanceof ImplausibleError) errors.push(error.message);
      else if (!(error instanceof TooSlowError)) throw error;
    }
  }
  for (const row of await readTrace(trace)) collectResults(() => recognizer.push(...row));
  collectResults(() => recognizer.flush());
  await fetch(windows, { method: "PUT", body: new Blob(inputs) });
  return { predictions, errors, faults: recognizer.faults, notes: recognizer.notes };
}

/** Return the reply to a request, both as JSON, which crosses to Python faster than objects do. */
export async function handleRequest(json) {
  const request = JSON.parse(json);
  let model;
  try {
    model = await openModel(request.model, request.script);
    return JSON.stringify(request.command === "classify" ? await classify(model, request) : model.runSelfTest());
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return JSON.stringify({ error: error.message });
  } finally {
    model?.close();
  }
}
