// The rule of `validate_directory_label` in runtime/live/recorder.py, applied without a connection.

/** Return `text` normalized, or throw an Error that states the rule. */
export function validateLabel(text) {
  const label = text.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N} _-]{0,39}$/u.test(label)) {
    throw new Error("a label starts with a letter or digit, and has up to 40 letters, digits, spaces, - or _");
  }
  if (label === "unknown") throw new Error("'unknown' cannot be a label, because it is the output for low confidence");
  return label;
}
