"""The static page and the JavaScript package in Chromium, with tcmh-lite."""

import numpy as np
import pytest

from runtime import Model
from runtime.simulate import simulate_trip
from tests.android.traces import to_trace
from tests.live.chromium import PhoneBrowser
from tests.web.conftest import browser, host, package_page, web_build  # noqa: F401
from tests.web.motion import BROWSER_SENSORS, RATE_HZ

pytestmark = [pytest.mark.system, pytest.mark.benchmark(group="web")]

KNOWN_MODE = ".mode b:not(:text-is('unknown'))"
RECORD_FIRST_MODE = """
    addEventListener('click', () => window.tapMs = performance.now(), true);
    new MutationObserver(() => {
        const mode = document.querySelector('.mode b')?.textContent ?? 'unknown';
        if (mode !== 'unknown') window.firstModeMs ??= performance.now() - tapMs;
    }).observe(document, {childList: true, subtree: true});
"""
# Each duration covers all the work since the previous prediction: a second of samples, the window and the model.
TIME_PREDICTIONS = """async () => {
    const [rows, durationsMs] = [await replay.readTrace('/trace'), []];
    const recognizer = new tcmh.Recognizer(await tcmh.loadModel());
    let previousMs = performance.now();
    for (const [sensor, timeS, values] of rows) {
        if (recognizer.push(sensor, timeS, values).length) {
            durationsMs.push(performance.now() - previousMs);
            previousMs = performance.now();
        }
    }
    return durationsMs;
}"""


@pytest.mark.parametrize("mode", ["still", "walk"])
def test_download_and_first_mode(benchmark, browser, host, web_build, mode):  # noqa: F811
    def load_page():
        phone = PhoneBrowser(browser, host.add_directory(web_build[0], "/site/"), script=RECORD_FIRST_MODE)
        phone.page.wait_for_selector("#start:enabled")
        return phone

    host.responses.clear()
    phone = benchmark.pedantic(load_page, rounds=1)
    download_bytes = sum(size for _, size in host.responses)
    phone.tap("Start")
    phone.replay_until(simulate_trip([(mode, 30)]), until=KNOWN_MODE)
    first_mode_s = phone.page.evaluate("firstModeMs") / 1000
    phone.context.close()
    benchmark.extra_info |= {"download_mb": round(download_bytes / 1e6, 2), "first_mode_s": round(first_mode_s, 1)}


def test_prediction(benchmark, package_page, host):  # noqa: F811
    trip = simulate_trip([(label, 100) for label in Model().spec.labels], RATE_HZ, BROWSER_SENSORS)
    host.files["/trace"] = to_trace(trip).tobytes()
    median_ms, p99_ms = np.percentile(benchmark.pedantic(package_page.evaluate, [TIME_PREDICTIONS], rounds=1), [50, 99])
    benchmark.extra_info |= {"median_ms": round(median_ms, 1), "p99_ms": round(p99_ms, 1)}
