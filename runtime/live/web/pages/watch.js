import { cardParts, element, showTroubles, withoutMode } from "./card.js";
import { fetchJson } from "./request.js";

const POLL_MS = 1000;
const TIMEOUT_MS = 5000;

let phones = [];
let trouble = "";
let hasEnded = false;

function draw() {
  const reason = hasEnded ? "the stream has ended" : trouble && "no connection";
  const shown = phones.map((phone) => (reason ? withoutMode(phone, reason) : phone));
  const unrecorded = shown.find((phone) => phone.recording_problem);
  showTroubles([!hasEnded && trouble, unrecorded && `Not recording: ${unrecorded.recording_problem}.`].filter(Boolean));
  document.getElementById("count").textContent = hasEnded ? "The stream has ended"
    : phones.length ? `${phones.length} ${phones.length > 1 ? "phones" : "phone"}` : "Waiting for a phone";
  document.getElementById("cards").replaceChildren(...shown.map((phone) => element("section", "", ...cardParts(phone))));
}

async function refresh() {
  try {
    phones = await fetchJson("phones", TIMEOUT_MS);
    trouble = "";
  } catch (error) {
    trouble = `${error.message} Retrying.`;
  }
  draw();
  setTimeout(refresh, POLL_MS);
}

// The server completes this response only at a normal end, which distinguishes that from a lost connection.
async function waitForEnd() {
  try {
    const response = await fetch("end");
    if (response.ok && response.headers.get("Content-Type") === "application/json") {
      hasEnded = false;
      phones = await response.json();
      hasEnded = true;
      draw();
    }
  } catch {
    // `refresh` reports connection errors.
  }
  setTimeout(waitForEnd, POLL_MS);
}

refresh();
waitForEnd();
