// The Java core, as TeaVM compiles it from ../java/tcmh/web. The build supplies core.js.

import type { ModelSpec, Prediction, SelfTest, Sensor, Transition } from "./types.js";

export function getAxisCounts(): Record<Sensor, number>;
export function formatMode(mode: string, family: string): string;

export class CoreModel {
  constructor(file: Int8Array, predict: (window: Float32Array, present: Float32Array) => Float32Array);
  getSpec(): ModelSpec;
  runSelfTest(): SelfTest;
}

export interface CoreListener {
  onPrediction(prediction: Prediction): void;
  onTransition(transition: Transition): void;
  onImplausible(message: string): void;
  onTooSlow(message: string): void;
}

export class CoreRecognizer {
  constructor(model: CoreModel, hopS: number, maxLagS: number, listener: CoreListener);
  push(sensorIndex: number, timeS: number, x: number, y: number, z: number): void;
  flush(): void;
  getStatus(): { faults: Record<string, number>; notes: string[]; refusal: string | null };
}
