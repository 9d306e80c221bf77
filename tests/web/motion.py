"""Motion events that are dispatched faster than real time."""

import json

import numpy as np

from runtime.simulate import simulate_trip
from tests.live.chromium import FROZEN_CLOCKS
from tests.live.helpers import poll_until

RATE_HZ = 60
BROWSER_SENSORS = ("accelerometer", "linear_acceleration", "gyroscope")
DISPATCH_SCRIPT = """([json, startS, durationS, rateHz]) => {
    const rows = JSON.parse(json);
    for (let index = 0; index < durationS * rateHz; index++) {
        const [x, y, z, linearX, linearY, linearZ, alpha, beta, gamma] = rows[index % rows.length];
        const event = new DeviceMotionEvent('devicemotion', {
            accelerationIncludingGravity: {x, y, z},
            acceleration: {x: linearX, y: linearY, z: linearZ},
            rotationRate: {alpha, beta, gamma},
        });
        dispatchEvent(Object.defineProperty(event, 'timeStamp', {value: 1000 * (startS + index / rateHz)}));
    }
}"""
# Timeouts never fire and the clocks are frozen, so that no result depends on the speed of the machine.
DISABLE_TIMEOUTS = f"window.setTimeout = () => 0; {FROZEN_CLOCKS}"


def dispatch_trip(page, legs, start_s=0, duration_s=None, rate_hz=RATE_HZ):
    """Dispatch a simulated trip of `legs` in `page`, from the timestamp `start_s`, repeated to fill `duration_s`."""
    sensors = simulate_trip(legs, RATE_HZ, BROWSER_SENSORS).sensors
    total, linear, rotation = (sensors[sensor].values.astype(float) for sensor in BROWSER_SENSORS)
    rows = np.hstack([total, linear, np.degrees(rotation)]).round(1)  # as Chrome rounds them
    page.evaluate(DISPATCH_SCRIPT, [json.dumps(rows.tolist()), start_s, duration_s or len(rows) / rate_hz, rate_hz])


def start_sensing(phone):
    """Tap Start in the PhoneBrowser `phone`, and wait until its page listens for motion events."""
    phone.tap("Start")
    script = "getEventListeners(window).devicemotion?.length > 0"
    request = {"expression": script, "includeCommandLineAPI": True}
    poll_until(lambda: phone.devtools.send("Runtime.evaluate", request)["result"]["value"])
