// Uploads motion events in Sensor Logger's format. A message is stored and retried until the server replies, and the
// server ignores a repeated number, so neither an outage nor a reload loses or duplicates a sample.

import { PhoneStorage } from "./phone-storage.js";
import { fetchJson } from "./request.js";

const EVENT_RATE_HZ = 60;
const MAX_MESSAGE_EVENTS = 10 * EVENT_RATE_HZ;
const MAX_QUEUED_EVENTS = 3600 * EVENT_RATE_HZ;
const BACKLOG_EVENTS = 3 * EVENT_RATE_HZ;
const MAX_SAMPLE_GAP_MS = 3000;
const TIMEOUT_MS = 15000;
const RECORD_NAMES = { accelerometer: "totalacceleration", linear_acceleration: "accelerometer", gyroscope: "gyroscope" };

export function createRandomId(length) {
  return Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => (byte % 16).toString(16)).join("");
}

export class SendQueue {
  error = "";
  droppedCount = 0;
  storage = new PhoneStorage();
  #state = {
    sessionId: createRandomId(32), // the server shows this phone's state only to the holder of this ID
    nextNumber: 0,
    label: "",
    saved: { label: "", durationMs: 0, endMs: -Infinity },
  };
  #messages = []; // { number, label, events }
  #newEvents = []; // { timeMs, samples }, not yet in a message
  #eventCount = 0;
  #isSending = false;
  #isClosed = false;
  #deviceId;
  #onReply;

  /** `onReply` receives each reply of the server, and the label of the message that it answers. */
  constructor(deviceId, onReply) {
    this.#deviceId = deviceId;
    this.#onReply = onReply;
  }

  /** Restore the label, the saved duration and the unsent messages of an earlier page. */
  async load() {
    const { state = this.#state, messages = [] } = await this.storage.load();
    this.#state = state;
    this.#messages = messages;
    this.#eventCount = messages.reduce((count, { events }) => count + events.length, 0);
  }

  /** Stop sending and storing, because another tab now owns the stored queue. */
  close() {
    this.#isClosed = true;
  }

  get hasBacklog() {
    return Boolean(this.error) || this.#eventCount > BACKLOG_EVENTS;
  }

  /** The last label whose samples the server confirmed as saved, and their duration. */
  get saved() {
    return this.#state.saved;
  }

  get label() {
    return this.#state.label;
  }

  set label(label) {
    this.storeNewEvents();
    this.#state.label = label;
    this.storage.save(this.#state);
  }

  addEvent(event) {
    if (this.#eventCount >= MAX_QUEUED_EVENTS) {
      this.droppedCount += 1;
      return;
    }
    this.#eventCount += 1;
    if (this.#newEvents.push(event) === MAX_MESSAGE_EVENTS) this.storeNewEvents();
  }

  /** Store the new events, then send messages in order until none is left or one fails. */
  async flush() {
    this.storeNewEvents();
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      while (this.#messages.length && !this.#isClosed) await this.#sendFirstMessage();
    } catch (error) {
      this.error = error.message;
    } finally {
      this.#isSending = false;
    }
  }

  /** Move the new events into a stored message, without sending it. */
  storeNewEvents() {
    const events = this.#newEvents.splice(0);
    if (!events.length) return;
    // The first message is immutable, because the server may already have it.
    let message = this.#messages.length > 1 ? this.#messages.at(-1) : null;
    if (message?.label !== this.label || message.events.length + events.length > MAX_MESSAGE_EVENTS) {
      message = { number: this.#state.nextNumber++, label: this.label, events: [] };
      this.#messages.push(message);
    }
    message.events.push(...events);
    this.storage.save(this.#state, { message });
  }

  async #sendFirstMessage() {
    const { number, label, events } = this.#messages[0];
    const payload = events.flatMap(({ timeMs, samples }) =>
      samples.map(([sensor, [x, y, z]]) => ({
        name: RECORD_NAMES[sensor],
        time: Math.round(timeMs * 1e6),
        values: { x, y, z },
      })));
    const ids = { deviceId: this.#deviceId, sessionId: this.#state.sessionId, messageId: number };
    const body = JSON.stringify({ ...ids, label, payload });
    const reply = await fetchJson("browser", TIMEOUT_MS, { method: "POST", body });
    if (this.#isClosed) return;
    this.error = "";
    this.#messages.shift();
    this.#eventCount -= events.length;
    if (label && reply.is_saved) this.#addSavedDuration(label, events);
    else this.saved.endMs = -Infinity;
    this.storage.save(this.#state, { deletedNumber: number });
    this.#onReply(reply, label);
  }

  #addSavedDuration(label, events) {
    if (this.saved.label !== label) this.#state.saved = { label, durationMs: 0, endMs: -Infinity };
    for (const { timeMs } of events) {
      const intervalMs = timeMs - this.saved.endMs;
      if (intervalMs > 0 && intervalMs < MAX_SAMPLE_GAP_MS) this.saved.durationMs += intervalMs;
      this.saved.endMs = timeMs;
    }
  }
}
