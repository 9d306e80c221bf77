// The phone page: uploads the motion sensors' samples and shows the server's predictions.

import { cardParts, duration, showTroubles, withoutMode } from "./card.js";
import { validateLabel } from "./label.js";
import { convertMotionEvent, requestMotionPermission, ScreenWakeLock } from "./motion.js";
import { fetchJson } from "./request.js";
import { createRandomId, SendQueue } from "./send-queue.js";
import { TabLock } from "./tab-lock.js";

const SEND_EVERY_MS = 500;
const SENSOR_TIMEOUT_MS = 3000;
const SETTINGS_TIMEOUT_MS = 15000;
const RETRY_MS = 3000;
const NOTICE_MS = 30000;

const byId = (id) => document.getElementById(id);
const name = phoneName();
const troubles = { start: "", hidden: "", label: "" };
const wakeLock = new ScreenWakeLock();
const tabLock = new TabLock(openQueue, closeQueue);
let queue = null; // null unless this tab holds the lock
let settings = { labels: [], is_recording: null };
let state = { name, mode: "unknown" };
let isRunning = false;
let pendingStart = null;
let epochMs = 0; // what turns an event's timeStamp into Unix time
let sensedMs = 0;
let hiddenMs = 0;
let shownMs = 0;

function phoneName() {
  const name = `${/iPhone|iPad|Android/.exec(navigator.userAgent)?.[0] ?? "browser"}-${createRandomId(8)}`;
  try {
    return (localStorage.tcmhPhone ??= name);
  } catch {
    return name; // storage is blocked
  }
}

async function openQueue() {
  const loadedQueue = new SendQueue(name, onReply);
  await loadedQueue.load();
  if (tabLock.isHeldElsewhere) return;
  queue = loadedQueue;
  draw();
}

function closeQueue() {
  queue?.close();
  queue = null;
  stop();
}

function onMotion(event) {
  const samples = convertMotionEvent(event);
  if (!samples.length) return;
  sensedMs = performance.now();
  queue.addEvent({ timeMs: epochMs + event.timeStamp, samples });
}

function onReply(reply, sentLabel) {
  state = reply;
  settings.is_recording = reply.is_recording;
  if (reply.label_problem) {
    troubles.label = `Not recorded under the label ${sentLabel}: ${reply.label_problem}.`;
    if (sentLabel === queue.label) queue.label = "";
  }
  draw();
}

async function start() {
  wakeLock.acquire(); // first, while the tap still counts as user activation
  try {
    await requestMotionPermission();
    await tabLock.takeOver();
    troubles.start = "";
    isRunning = Boolean(queue);
  } catch (error) {
    troubles.start = error.message;
  }
  if (!isRunning) return stop();
  state = withoutMode(state, "");
  resume();
  addEventListener("devicemotion", onMotion);
  draw();
}

function startOnce() {
  return isRunning || (pendingStart ??= start().finally(() => (pendingStart = null)));
}

function stop() {
  isRunning = false;
  troubles.hidden = "";
  removeEventListener("devicemotion", onMotion);
  wakeLock.release();
  draw();
}

function resume() {
  // The events' clock may stand still while the phone sleeps.
  epochMs = Date.now() - performance.now();
  sensedMs = shownMs = performance.now();
}

function draw() {
  const { label = "", saved, hasBacklog } = queue ?? {};
  const isSilent = isRunning && !document.hidden && performance.now() - sensedMs > SENSOR_TIMEOUT_MS;
  if (performance.now() - shownMs > NOTICE_MS) troubles.hidden = "";
  showTroubles([
    ...Object.values(troubles),
    tabLock.isHeldElsewhere && "This page is open in another tab. Tap Start to continue in this one instead.",
    label && !isRunning && `The recording of ${label} is paused. Tap Start to continue it, or Finish.`,
    wakeLock.hasFailed && isRunning &&
      "This browser will not keep the screen on. Turn off auto-lock: a locked phone gives no samples.",
    isSilent && "No motion sensors answer. Use a phone, and allow motion sensors in the site's settings.",
    hasBacklog && (queue.error || "The connection is slow."),
    hasBacklog && (queue.storage.hasFailed
      ? "This browser cannot store the unsent samples: leave this page open."
      : "Unsent samples are stored on this phone, and sent while this page is open."),
    queue?.droppedCount && "An hour of samples was waiting to be sent, so newer ones were lost.",
    label && settings.is_recording === false && "Not recording: tcmh is running without --record.",
    state.recording_problem && `Not recording: ${state.recording_problem}.`,
  ].filter(Boolean));
  const reason = !isRunning ? "tap Start, and carry the phone with this page showing"
    : isSilent ? "no samples" : hasBacklog ? "waiting for the connection" : "";
  byId("card").replaceChildren(...cardParts(reason ? withoutMode(state, reason) : state, settings.labels));
  byId("start").disabled = isRunning;
  byId("stop").disabled = !isRunning;
  byId("recorder").hidden = !settings.is_recording && !label;
  byId("record").disabled = byId("label").disabled = Boolean(label);
  byId("finish").disabled = !label;
  if (label) byId("label").value = label;
  byId("recorded").textContent = saved?.label
    ? `Saved ${duration(saved.durationMs / 1000)} of ${saved.label}.`
    : "No labelled samples are saved yet.";
}

async function loadSettings() {
  try {
    settings = await fetchJson("settings", SETTINGS_TIMEOUT_MS);
    byId("labels").replaceChildren(...settings.labels.map((label) => new Option(label)));
    draw();
  } catch {
    setTimeout(loadSettings, RETRY_MS);
  }
}

function setLabel(label) {
  if (queue) queue.label = label;
  draw();
}

byId("start").addEventListener("click", startOnce);
byId("stop").addEventListener("click", () => {
  stop();
  setLabel("");
});
byId("finish").addEventListener("click", () => setLabel(""));
byId("labelling").addEventListener("submit", async (event) => {
  event.preventDefault();
  let label;
  try {
    label = validateLabel(byId("label").value);
  } catch (error) {
    troubles.label = `Not recording under that label: ${error.message}.`;
    return draw();
  }
  troubles.label = "";
  await startOnce();
  if (isRunning) setLabel(label);
});
document.addEventListener("visibilitychange", () => {
  if (document.hidden) {
    hiddenMs = Date.now(); // also while permission is pending
    queue?.storeNewEvents(); // the system may kill a hidden tab without another event
  } else if (isRunning || pendingStart) {
    wakeLock.acquire();
    if (!isRunning) return;
    troubles.hidden = `This page was hidden for ${duration((Date.now() - hiddenMs) / 1000)}, and got no samples ` +
      "meanwhile. Keep it showing, with the phone unlocked.";
    state = withoutMode(state, "");
    resume();
    draw();
  }
});
addEventListener("beforeunload", (event) => {
  queue?.storeNewEvents(); // not sent: the reply would be lost, and a later page would send them again
  if (queue?.hasBacklog && queue.storage.hasFailed) event.preventDefault();
});
setInterval(() => {
  queue?.flush();
  draw();
}, SEND_EVERY_MS);
loadSettings();
draw();
