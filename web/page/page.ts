// The static page: classifies the device's motion events and draws the mode card.

import { cardParts, showTroubles } from "../../runtime/live/web/pages/card.js";
import { ScreenWakeLock } from "../../runtime/live/web/pages/motion.js";
import { getMessage } from "../src/errors.js";
import type * as Tcmh from "../src/index.js";
import { cacheSite } from "./offline.js";
import { Timeline } from "./timeline.js";

/** Defined by the build: the bundled model's labels, and a CSS colour for each result of `formatMode`. */
declare const BUILD: { labels: string[]; colours: Record<string, string> };

const PREDICTION_TIMEOUT_MS = 3000;
const colours = new Map(Object.entries(BUILD.colours));
const timeline = new Timeline();
const wakeLock = new ScreenWakeLock();
const startButton = getElement("start") as HTMLButtonElement;
let recognizer: Tcmh.Recognizer | undefined;
let stopMotion: (() => void) | undefined;
let latest: { mode: string; prediction: Tcmh.Prediction; receivedMs: number } | undefined;
let streamStartMs = 0;
let frameRequest = 0;
let errorMessage = "";

function getElement(id: string): HTMLElement {
  const element = document.getElementById(id);
  if (!element) throw new Error(`no element has the id ${id}`);
  return element;
}

/** Return the text that replaces the probabilities while there is no current prediction. */
function describeStatus(): string {
  if (!recognizer) return errorMessage ? "no model" : "loading the model";
  if (!stopMotion) return "tap Start, and carry the phone with this page showing";
  if (recognizer.faults["windows without a required sensor"]) return recognizer.notes.join("; ");
  const firstWindowMs = streamStartMs + 1000 * recognizer.model.spec.signal.window_s;
  const isFilling = performance.now() < firstWindowMs + PREDICTION_TIMEOUT_MS;
  return recognizer.refusal ?? (isFilling ? "filling the first window" : "no samples from the motion sensors");
}

function drawPage(): void {
  if (latest && performance.now() - latest.receivedMs > PREDICTION_TIMEOUT_MS) latest = undefined;
  const { mode = "unknown", prediction } = latest ?? {};
  const state = {
    name: "This phone",
    mode,
    colour: prediction && colours.get(mode),
    confidence: prediction?.mode === "unknown" ? undefined : prediction?.confidence,
    problem: prediction ? "" : describeStatus(),
    probabilities:
      prediction && BUILD.labels.map((label) => [label, prediction.probabilities[label], colours.get(label)]),
    timeline: timeline.spans.map((span) => [span.mode, span.durationS, colours.get(span.mode)]),
  };
  getElement("card").replaceChildren(...(cardParts(state, BUILD.labels) as Node[]));
  const wakeLockWarning = wakeLock.hasFailed && "This browser will not keep the screen on. Turn off auto-lock.";
  showTroubles([errorMessage, wakeLockWarning].filter(Boolean));
}

function requestDraw(): void {
  cancelAnimationFrame(frameRequest);
  frameRequest = requestAnimationFrame(drawPage);
}

async function toggleSensing(startMotion: () => Promise<() => void>): Promise<void> {
  errorMessage = "";
  if (stopMotion) {
    stopMotion();
    stopMotion = latest = undefined;
  } else {
    startButton.disabled = true;
    void wakeLock.acquire();
    stopMotion = await startMotion().catch((error: unknown) => {
      errorMessage = getMessage(error);
      return undefined;
    });
    streamStartMs = performance.now();
    startButton.disabled = false;
  }
  if (!stopMotion) wakeLock.release();
  startButton.textContent = stopMotion ? "Stop" : "Start";
  drawPage();
}

function showSelfTest(model: Tcmh.Model): void {
  const { passed, differences, median_ms } = model.runSelfTest();
  const element = getElement("self-test");
  element.className = passed ? "good" : "bad";
  const result = passed
    ? `passed: ${median_ms.toFixed(1)} ms per window`
    : `failed, so the modes may be wrong: a probability differs by ${Math.max(0, ...differences).toFixed(2)}`;
  element.textContent = `Self-test of ${model.spec.name} ${result}.`;
}

async function loadPage(): Promise<void> {
  // The large files are requested only once they are cached, so that they are downloaded once.
  const isCached = await cacheSite();
  getElement("offline").textContent = isCached
    ? "Saved for offline use."
    : "This browser cannot save the page for offline use.";
  const tcmh = await import("../src/index.js");
  const model = await tcmh.loadModel();
  showSelfTest(model);
  const pageRecognizer = (recognizer = new tcmh.Recognizer(model, {
    max_lag_s: 0.1, // one event carries every sensor
    onPrediction(prediction) {
      latest = { mode: tcmh.formatMode(prediction), prediction, receivedMs: performance.now() };
      timeline.addWindow(latest.mode, prediction.start_s, prediction.end_s);
      requestDraw();
    },
  }));
  // The card shows these errors, as `recognizer.refusal`.
  const startMotion = () => tcmh.startMotion(pageRecognizer, { onError: requestDraw });
  startButton.addEventListener("click", () => void toggleSensing(startMotion));
  startButton.textContent = "Start";
  startButton.disabled = false;
  drawPage();
}

document.addEventListener("visibilitychange", () => {
  if (stopMotion && !document.hidden) void wakeLock.acquire();
  latest = undefined;
  streamStartMs = performance.now();
  drawPage();
});
setInterval(requestDraw, PREDICTION_TIMEOUT_MS);
drawPage();
loadPage().catch((error: unknown) => {
  startButton.textContent = "Start";
  errorMessage = `The model did not load: ${getMessage(error)}`;
  drawPage();
});
