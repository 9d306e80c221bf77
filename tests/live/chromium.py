"""Chromium as a phone, with virtual sensors that replay a recording."""

import shutil
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.live.helpers import TEST_TIMEOUT_S

FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
# With `dispatch_motion`, makes every timestamp and sensor timeout independent of the machine's speed.
FROZEN_CLOCKS = "Date.now = () => 1.8e12; performance.now = () => 0;"
SENSOR_TYPES = {
    "accelerometer": "accelerometer",
    "linear_acceleration": "linear-acceleration",
    "gyroscope": "gyroscope",
}


@contextmanager
def launch_chromium():
    program = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[f"--{flag}" for flag in FLAGS.split()])
        yield browser
        browser.close()


class PhoneBrowser:
    """A browser profile at a phone's width. Its methods act on the tab `page`."""

    def __init__(self, browser, url, has_sensors=True, theme="dark", script=""):
        self.context = browser.new_context(
            viewport={"width": 360, "height": 780},
            is_mobile=True,
            has_touch=True,
            color_scheme=theme,
            ignore_https_errors=True,
            permissions=["accelerometer", "gyroscope", "screen-wake-lock"],
        )
        self.context.set_default_timeout(1000 * TEST_TIMEOUT_S)
        self.requests, self.errors = [], []
        self.context.on("request", lambda request: self.requests.append(request))
        self.context.on("weberror", lambda error: self.errors.append(error.error))
        self._script, self._has_sensors, self._motion_time_s = script, has_sensors, 0
        self.open_tab(url)

    def open_tab(self, url):
        """Open `url` in a new tab, which becomes `page`."""
        self.page = self.context.new_page()
        self.page.add_init_script(self._script)
        self.devtools = self.context.new_cdp_session(self.page)
        for kind in SENSOR_TYPES.values():
            override = {"enabled": True, "type": kind, "metadata": {"available": self._has_sensors}}
            self.devtools.send("Emulation.setSensorOverrideEnabled", override)
        self.page.goto(url)

    def dispatch_motion(self, duration_s):
        """Dispatch the next `duration_s` of motion events at once, at 50 Hz. The page needs FROZEN_CLOCKS."""
        script = """([startS, durationS]) => {
            for (let index = 50 * startS; index < 50 * (startS + durationS); index++) {
                const accelerationIncludingGravity = {x: Math.sin(index), y: 0, z: 9.8 + 3 * Math.sin(index / 4)};
                const event = new DeviceMotionEvent('devicemotion', {accelerationIncludingGravity});
                dispatchEvent(Object.defineProperty(event, 'timeStamp', {value: 20 * index}));
            }
        }"""
        self.page.evaluate(script, [self._motion_time_s, duration_s])
        self._motion_time_s += duration_s

    def start(self, label=None):
        """Tap Start, or Record with `label`, and wait until the page listens for motion events."""
        if label:
            self.page.fill("#label", label)
        self.tap("Record" if label else "Start")
        self.page.wait_for_selector("#finish:enabled" if label else "#stop:enabled")

    def set_sensor_reading(self, sensor, values):
        reading = {"xyz": dict(zip("xyz", map(float, values), strict=True))}
        self.devtools.send("Emulation.setSensorOverrideReadings", {"type": SENSOR_TYPES[sensor], "reading": reading})

    def replay_until(self, recording, until):
        """Replay `recording` in real time, until the page matches the selector `until`."""
        start_s = checked_s = time.monotonic()
        time_s = recording.sensors["accelerometer"].time_s
        while (index := time_s.searchsorted(time.monotonic() - start_s)) < len(time_s):
            for sensor in SENSOR_TYPES:
                self.set_sensor_reading(sensor, recording.sensors[sensor].values[index])
            time.sleep(0.01)
            if time.monotonic() - checked_s > 0.5:
                checked_s = time.monotonic()
                if self.page.locator(until).count():
                    return
        pytest.fail(f"the page never showed {until!r}:\n{self.text}")

    @property
    def text(self):
        return self.page.inner_text("main")

    def wait_for_text(self, text):
        self.page.get_by_text(text).first.wait_for()

    def set_hidden(self, is_hidden):
        """Fake the page's visibility, since a headless tab is always visible."""
        script = """(value) => {
            Object.defineProperty(document, 'hidden', {value, configurable: true});
            document.dispatchEvent(new Event('visibilitychange'));
        }"""
        self.page.evaluate(script, is_hidden)

    def tap(self, button):
        self.page.get_by_role("button", name=button).tap()

    def fits_viewport(self):
        return self.page.evaluate("document.documentElement.scrollWidth") == 360
