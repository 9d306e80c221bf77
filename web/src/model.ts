import { CoreModel } from "./core.js";
import { InputError, wrapError } from "./errors.js";
import { compileModel, fetchFile, getWasm, type Predict } from "./interpreter.js";
import type { ModelSpec, SelfTest } from "./types.js";

const MAX_MODEL_BYTES = 256 * 2 ** 20;

function throwClosedError(): never {
  throw new InputError("the model is closed");
}

/** A model file, loaded in its interpreter. Recognizers can share it. Get one from `loadModel`. */
export class Model {
  readonly spec: ModelSpec;
  /** @internal */
  readonly core: CoreModel;
  /** @internal */
  interpreter: { predict: Predict; close?: () => void } = { predict: throwClosedError };

  /** @internal */
  constructor(file: Uint8Array) {
    try {
      this.core = new CoreModel(new Int8Array(file), (window, present) => this.interpreter.predict(window, present));
    } catch (error) {
      throw wrapError(error);
    }
    this.spec = this.core.getSpec();
  }

  /** Run the file's golden windows, and return their differences from the stored probabilities. Takes up to 1 s. */
  runSelfTest(): SelfTest {
    return this.core.runSelfTest();
  }

  /** Free the interpreter's memory. The model cannot be used afterwards. */
  close(): void {
    this.interpreter.close?.();
    this.interpreter = { predict: throwClosedError };
  }
}

/** Return the model at a URL or in a buffer, by default the bundled one. It must be a converted .tflite file. */
export async function loadModel(
  source: string | URL | Blob | ArrayBuffer | Uint8Array<ArrayBuffer> = new URL("./model.tflite", import.meta.url),
): Promise<Model> {
  const [wasm, file] = await Promise.all([getWasm(), readFile(source)]);
  const model = new Model(file); // verifies the checksum before the interpreter parses the file
  if (new TextDecoder().decode(file.subarray(4, 8)) !== "TFL3") {
    throw new InputError("the interpreter cannot load the model: it is not a .tflite file");
  }
  model.interpreter = await compileModel(wasm, file).catch((error: unknown) => {
    throw wrapError(error, "the interpreter cannot load the model: ");
  });
  return model;
}

async function readFile(source: string | URL | BlobPart): Promise<Uint8Array> {
  const isUrl = typeof source === "string" || source instanceof URL;
  const blob = isUrl ? await (await fetchFile(source)).blob() : new Blob([source]);
  if (blob.size > MAX_MODEL_BYTES) {
    throw new InputError(`a model has at most ${MAX_MODEL_BYTES} bytes; got ${blob.size}`);
  }
  return new Uint8Array(await blob.arrayBuffer());
}
