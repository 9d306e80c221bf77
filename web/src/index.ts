export { ImplausibleError, InputError, TooSlowError } from "./errors.js";
export { loadModel, Model } from "./model.js";
export { type MotionOptions, startMotion } from "./motion.js";
export { formatMode, Recognizer, type RecognizerOptions } from "./recognizer.js";
export type * from "./types.js";
