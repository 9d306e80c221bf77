// The browser's motion sensors: permission, wake lock and unit conversion. Shared with the JavaScript package.

/** Return true in Safari and in every browser on an iPhone. */
function isWebKit() {
  return navigator.vendor.startsWith("Apple");
}

/**
 * Return the samples of `event` in tcmh's sensor names and units, with Android's signs.
 * @param {DeviceMotionEvent} event
 * @returns {Array<["accelerometer" | "linear_acceleration" | "gyroscope", number[]]>}
 */
export function convertMotionEvent({ accelerationIncludingGravity: total, acceleration: linear, rotationRate }) {
  if (total?.x == null) return []; // a device without sensors dispatches one event of nulls
  const sign = isWebKit() ? -1 : 1;
  /** @type {(factor: number, ...values: Array<number | null>) => number[]} */
  const scaleValues = (factor, ...values) => values.map((value) => factor * (value ?? NaN));
  /** @type {ReturnType<typeof convertMotionEvent>} */
  const samples = [["accelerometer", scaleValues(sign, total.x, total.y, total.z)]];
  // Without a gyroscope, WebKit fills linear acceleration with zeros.
  if (rotationRate?.alpha != null) {
    samples.push(["gyroscope", scaleValues(Math.PI / 180, rotationRate.alpha, rotationRate.beta, rotationRate.gamma)]);
    if (linear?.x != null) samples.push(["linear_acceleration", scaleValues(sign, linear.x, linear.y, linear.z)]);
  }
  return samples;
}

/** Reject with a message for the user unless motion events are allowed. Safari requires a call from a tap's handler. */
export async function requestMotionPermission() {
  if (!isSecureContext) throw new Error("A browser gives motion sensors only to HTTPS pages.");
  if (!window.DeviceMotionEvent) throw new Error("This browser has no motion sensors. Open the page on a phone.");
  /** @type {any} */
  const { DeviceMotionEvent: eventClass, navigator: { permissions } } = window;
  let permission;
  try {
    // Older versions of Chrome have a site setting instead of a dialog.
    permission = await (eventClass.requestPermission?.() ??
      permissions?.query({ name: "accelerometer" }).then((/** @type {any} */ { state }) => state, () => "granted"));
  } catch (error) {
    throw new Error(`No permission to use the motion sensors: ${error}`, { cause: error });
  }
  if (permission === "denied") {
    const advice = isWebKit() ? "Quit the browser, open this page again" : "Allow them in the site's settings";
    throw new Error(`No permission to use the motion sensors. ${advice}, and tap Start.`);
  }
}

/** The browser releases the lock when the page is hidden: call `acquire` again when it is visible. */
export class ScreenWakeLock {
  hasFailed = false;
  #isRequested = false;
  /** @type {WakeLockSentinel | null} */
  #sentinel = null;

  /** WebKit grants the first lock only within 5 s of a tap, so call this before `requestMotionPermission`. */
  async acquire() {
    this.#isRequested = true;
    try {
      const sentinel = await navigator.wakeLock.request("screen");
      this.#sentinel?.release();
      this.#sentinel = sentinel;
      this.hasFailed = false;
      if (!this.#isRequested) sentinel.release(); // `release` was called while the request was pending
    } catch {
      this.hasFailed = this.#isRequested;
    }
  }

  release() {
    this.#isRequested = this.hasFailed = false;
    this.#sentinel?.release();
  }
}
