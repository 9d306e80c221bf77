// Draws a phone's state, as the server describes it. Names and labels only ever become text nodes.

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function showTroubles(texts) {
  const box = document.getElementById("troubles");
  // Left alone while unchanged, or a screen reader would repeat it.
  if (box.textContent !== texts.join("")) box.replaceChildren(...texts.map((text) => element("p", "", text)));
}

// For a state that can no longer be trusted to be the present one.
export function withoutMode({ name, timeline }, problem) {
  return { name, timeline, mode: "unknown", problem };
}

// With the model's `labels`, a card without probabilities has the same height as one with them.
export function cardParts({ name, mode, colour, confidence, problem, probabilities, timeline }, labels = []) {
  const headline = element("div", "mode", painted({ colour }), element("b", "", mode));
  if (confidence) headline.append(element("small", "", percent(confidence)));
  const cells = (probabilities ?? labels.map((label) => [label, 0])).flatMap(([label, share, colour]) => [
    element("span", "", label),
    painted({ colour, share: percent(share) }),
    element("output", "", percent(share)),
  ]);
  const shares = element("div", probabilities ? "shares" : "shares-placeholder", ...cells);
  const latest = element("div", "latest", element("p", "caption", "The latest window alone"), shares);
  if (!probabilities) {
    const text = problem || "filling the first window";
    latest.classList.add("waiting");
    latest.append(element("p", "problem", text[0].toUpperCase() + text.slice(1)));
  }
  const parts = [element("p", "name", name), headline, latest];
  return timeline?.length || labels.length ? [...parts, ...timelineParts(timeline ?? [])] : parts;
}

function timelineParts(timeline) {
  const totals = new Map();
  for (const [mode, seconds, colour] of timeline) totals.set(mode, [seconds + (totals.get(mode)?.[0] ?? 0), colour]);
  const spans = timeline.map(([mode, seconds, colour]) => Object.assign(painted({ colour, seconds }), { title: mode }));
  const keys = [...totals].map(([mode, [seconds, colour]]) =>
    element("span", "", painted({ colour }), `${mode} ${duration(seconds)}`));
  const totalS = timeline.reduce((sum, [, seconds]) => sum + seconds, 0);
  return [
    element("p", "caption", timeline.length ? `The last ${duration(totalS)}` : "No timeline yet"),
    element("div", "timeline", ...spans),
    element("div", "legend", ...keys),
  ];
}

function painted(properties) {
  const made = element("i", "");
  for (const [name, value] of Object.entries(properties)) if (value) made.style.setProperty(`--${name}`, value);
  return made;
}

function percent(share) {
  return `${Math.round(100 * share)}%`;
}
