import { convertMotionEvent, requestMotionPermission } from "../../runtime/live/web/pages/motion.js";
import { InputError, wrapError } from "./errors.js";
import type { Recognizer } from "./recognizer.js";

const FIRST_SAMPLE_TIMEOUT_MS = 3000;

export interface MotionOptions {
  /** Receives the errors of `push` and `flush`. Default: `reportError`, which logs them as uncaught. */
  onError?: (error: InputError) => void;
}

/**
 * Push the device's motion events to `recognizer`, with Unix times. Call it from a tap's handler, as Safari requires.
 * Resolves at the first sample to a function that stops and flushes. Rejects if the sensors are denied or absent.
 * A hidden page gets no events, so hiding it also flushes.
 */
export async function startMotion(
  recognizer: Recognizer,
  { onError = reportError }: MotionOptions = {},
): Promise<() => void> {
  await requestMotionPermission().catch((error: unknown) => {
    throw wrapError(error);
  });
  const controller = new AbortController();
  const { signal } = controller;
  let epochMs: number | undefined; // the Unix time at which `event.timeStamp` was 0

  function catchInputError(action: () => void): void {
    try {
      action();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      onError(error);
    }
  }

  function endStream(): void {
    epochMs = undefined; // the events' clock may stop while the device sleeps
    catchInputError(() => recognizer.flush());
  }

  function stop(): void {
    if (signal.aborted) return;
    controller.abort();
    endStream();
  }

  return new Promise((resolve, reject) => {
    let timer: number | undefined;

    function restartTimer(): void {
      clearTimeout(timer);
      if (document.hidden) return;
      timer = setTimeout(() => {
        controller.abort();
        reject(new InputError("No motion sensors respond. Use a phone, and allow motion sensors for this site."));
      }, FIRST_SAMPLE_TIMEOUT_MS);
    }

    function pushEvent(event: DeviceMotionEvent): void {
      const samples = convertMotionEvent(event);
      if (!samples.length) return;
      if (epochMs === undefined) {
        epochMs = Date.now() - performance.now();
        clearTimeout(timer);
        document.removeEventListener("visibilitychange", restartTimer);
        resolve(stop);
      }
      const timeS = (epochMs + event.timeStamp) / 1000;
      for (const [sensor, values] of samples) {
        // A listener of the previous sample may have called `stop`.
        if (!signal.aborted) catchInputError(() => recognizer.push(sensor, timeS, values));
      }
    }

    window.addEventListener("devicemotion", pushEvent, { signal });
    document.addEventListener("visibilitychange", endStream, { signal });
    document.addEventListener("visibilitychange", restartTimer, { signal });
    restartTimer();
  });
}
