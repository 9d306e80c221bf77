// Runs .tflite files in LiteRT.js's WebAssembly module. The package's own wrapper is bypassed, because its `run` is
// asynchronous, and it requests a GPU and injects a script element. These bindings are why its version is pinned.

import type { LiteRt } from "@litertjs/core";
// The "compat" build needs no relaxed SIMD, which Safari lacks.
import createModule from "@litertjs/core/wasm/litert_wasm_compat_internal.js";

import { InputError } from "./errors.js";

type Wasm = LiteRt["liteRtWasm"];
type TensorBuffer = ReturnType<Wasm["LiteRtTensorBuffer"]["createManaged"]>;

/** From a (samples, channels) window in row-major order and a mask by sensor, to probabilities by label. */
export type Predict = (window: Float32Array, present: Float32Array) => Float32Array;

let wasmPromise: Promise<Wasm> | undefined;

/** Return the response to `url`, or throw an InputError unless its status is 2xx. */
export async function fetchFile(url: string | URL): Promise<Response> {
  const response = await fetch(url);
  if (!response.ok) throw new InputError(`cannot fetch ${String(url)}: HTTP status ${response.status}`);
  return response;
}

async function loadWasm(): Promise<Wasm> {
  // Stored gzipped, since not every host compresses WebAssembly. Some would decompress a name that ends in ".gz".
  const response = await fetchFile(new URL("./litert.bin", import.meta.url));
  const stream = response.body?.pipeThrough(new DecompressionStream("gzip"));
  return createModule({ wasmBinary: await new Response(stream).arrayBuffer(), printErr: console.debug });
}

/** Return the WebAssembly module, which all models share. A failed download is retried at the next call. */
export function getWasm(): Promise<Wasm> {
  return (wasmPromise ??= loadWasm().catch((error: unknown) => {
    wasmPromise = undefined;
    throw error;
  }));
}

/** Return the function that runs `file`, and one that frees its memory. */
export async function compileModel(wasm: Wasm, file: Uint8Array): Promise<{ predict: Predict; close: () => void }> {
  const address = wasm._malloc(file.length);
  wasm.HEAPU8.set(file, address);
  const environment = wasm.LiteRtEnvironment.create(null);
  const model = wasm.loadModel(environment, address, file.length);
  const options = { accelerator: "wasm", cpuOptions: { numThreads: 1 }, gpuOptions: {}, webNNOptions: {} } as const;
  const compiled = await wasm.compileModel(environment, model, options);
  const inputs = [0, 1].map((index) => {
    const type = model.getInputTensorType(0, index);
    const { HOST_MEMORY } = wasm.LiteRtTensorBufferType;
    const buffer = wasm.LiteRtTensorBuffer.createManaged(environment, HOST_MEMORY, type, type.bytes());
    type.delete();
    return buffer;
  });
  // Converters choose the order of the inputs.
  const [presentInput, windowInput] = [...inputs].sort((first, second) => first.size() - second.size());

  function lockValues(buffer: TensorBuffer, mode: "READ" | "WRITE"): Float32Array {
    const start = buffer.lock(wasm.LiteRtTensorBufferLockMode[mode]);
    return new Float32Array(wasm.HEAPU8.buffer, start, buffer.packedSize() / Float32Array.BYTES_PER_ELEMENT);
  }

  function writeValues(buffer: TensorBuffer, values: Float32Array): void {
    lockValues(buffer, "WRITE").set(values);
    buffer.unlock();
  }

  return {
    predict(window, present) {
      writeValues(windowInput, window);
      writeValues(presentInput, present);
      const [output] = compiled.run(0, inputs) as TensorBuffer[]; // a promise only in the JSPI build
      const probabilities = lockValues(output, "READ").slice();
      output.unlock();
      output.delete();
      return probabilities;
    },
    close() {
      for (const resource of [...inputs, compiled, model, environment]) resource.delete();
      wasm._free(address);
    },
  };
}
