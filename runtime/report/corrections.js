// Mode corrections on the diary page: kept in localStorage, and saved as the CSV of `tcmh legs`.

const toolbar = document.getElementById("toolbar");
const { columns, rows, modes } = JSON.parse(toolbar.dataset.table);
const modeByName = new Map(modes.map((mode) => [mode.name, mode]));
// Local files can share one storage area, so the key identifies this table.
const storageKey = `tcmh-corrections-${hashText(toolbar.dataset.table)}`;
const elementsByLeg = rows.map(() => []);
for (const element of document.querySelectorAll("[data-leg]")) elementsByLeg[element.dataset.leg].push(element);

// `corrections` maps a leg's index to a mode's name. `saved` is its value at the last download.
let state = { corrections: {}, saved: {} };
let isStored = true;

/** Returns the 32-bit FNV-1a hash of `text`. */
function hashText(text) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

function getOriginalMode(legIndex) {
  return modes.find((mode) => mode.cell === rows[legIndex][columns.indexOf("mode")]);
}

function listChangedLegs(before, after) {
  return Object.keys({ ...before, ...after }).filter((legIndex) => before[legIndex] !== after[legIndex]);
}

function renderLeg(legIndex) {
  const mode = modeByName.get(state.corrections[legIndex]) ?? getOriginalMode(legIndex);
  for (const element of elementsByLeg[legIndex]) {
    element.style.setProperty("--colour", mode.colour);
    element.classList.toggle("corrected", legIndex in state.corrections);
    const [select, label] = [element.querySelector("select"), element.querySelector(":scope > b")];
    if (select) select.selectedIndex = modes.indexOf(mode);
    if (label) label.textContent = mode.name;
  }
}

function renderStatus() {
  const unsavedCount = listChangedLegs(state.saved, state.corrections).length;
  const savedCount = Object.keys(state.corrections).length;
  const status = unsavedCount ? `${unsavedCount} unsaved` : savedCount ? `${savedCount} saved` : "";
  document.getElementById("status").textContent = status + (unsavedCount && !isStored ? ", lost on reload" : "");
}

function loadState() {
  const before = state.corrections;
  try {
    state = JSON.parse(localStorage.getItem(storageKey)) ?? state;
  } catch {
    isStored = false;
  }
  listChangedLegs(before, state.corrections).forEach(renderLeg);
  renderStatus();
}

function storeState() {
  try {
    localStorage.setItem(storageKey, JSON.stringify(state));
  } catch {
    isStored = false;
  }
  renderStatus();
}

/** Returns the cells of a leg with its correction applied. `tcmh legs` recomputes trips and CO2. */
function correctRow(cells, legIndex) {
  const mode = modeByName.get(state.corrections[legIndex]);
  if (!mode) return cells;
  const changes = { mode: mode.cell, family: mode.family, confidence: "1.0", co2_kg: "" };
  return columns.map((column, index) => changes[column] ?? cells[index]);
}

function saveTable() {
  const quoteCell = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = [columns, ...rows.map(correctRow)].map((cells) => `${cells.map(quoteCell).join(",")}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  link.download = "corrected.csv";
  link.click();
  state.saved = { ...state.corrections };
  storeState();
}

document.addEventListener("change", ({ target }) => {
  const legIndex = target.closest("[data-leg]").dataset.leg;
  const mode = modes[target.selectedIndex];
  if (mode === getOriginalMode(legIndex)) delete state.corrections[legIndex];
  else state.corrections[legIndex] = mode.name;
  renderLeg(legIndex);
  storeState();
});
document.getElementById("save").addEventListener("click", saveTable);
// The browser's own shortcut would save the page without its corrections.
document.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "s") {
    event.preventDefault();
    saveTable();
  }
});
window.addEventListener("storage", loadState); // another tab has changed it
window.addEventListener("beforeunload", (event) => {
  if (!isStored && listChangedLegs(state.saved, state.corrections).length) event.preventDefault();
});
loadState();
