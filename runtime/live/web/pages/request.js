const NO_CONNECTION = "No connection to tcmh";

/** Return the JSON reply of `route`, or throw an Error with a message for the user. */
export async function fetchJson(route, timeoutMs, options = {}) {
  let message = `${NO_CONNECTION}.`;
  try {
    const response = await fetch(route, { ...options, signal: AbortSignal.timeout(timeoutMs) });
    if (response.ok) return await response.json();
    // tcmh rejects a request in plain text. Any other body may be a proxy's error page.
    const isRejection = response.status < 500 && response.headers.get("Content-Type")?.startsWith("text/plain");
    message = isRejection ? await response.text() : `${NO_CONNECTION} (HTTP status ${response.status}).`;
  } catch {
    // A network error, a timeout, or a captive portal's page.
  }
  throw new Error(message);
}
