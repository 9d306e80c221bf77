"""The static page in Chromium, on a host that neither compresses nor lets the browser cache."""

import pytest

from runtime import Model
from runtime.simulate import simulate_trip
from tests.live.chromium import PhoneBrowser
from tests.web.host import run_host
from tests.web.motion import DISABLE_TIMEOUTS, dispatch_trip, start_sensing
from web.build import write_bundles

pytestmark = pytest.mark.system

MAX_DOWNLOAD_BYTES = 3_500_000


@pytest.fixture
def site(web_build):
    """The host, with the site in a subdirectory."""
    with run_host() as host:
        host.site_url = host.add_directory(web_build[0], "/apps/tcmh/")
        yield host


@pytest.fixture
def open_page(browser, site):
    """A function that opens the site in a new profile. By default the page gets only `dispatch_trip`'s events."""
    phones = []

    def open_phone(has_sensors=False, script=DISABLE_TIMEOUTS):
        phones.append(PhoneBrowser(browser, site.site_url, has_sensors=has_sensors, script=script))
        return phones[-1]

    yield open_phone
    for phone in phones:
        phone.context.close()
        assert not phone.errors


def wait_for_mode(phone, mode):
    phone.page.wait_for_selector(f".mode b:text-is('{mode}')")


def test_page_classifies_without_a_request_after_loading(open_page, site):
    phone = open_page()
    phone.wait_for_text("Self-test of tcmh-lite passed")
    assert "stops sensing when this page is hidden" in phone.text
    assert 3_000_000 < sum(size for _, size in site.responses) <= MAX_DOWNLOAD_BYTES
    request_count, height = len(phone.requests), phone.page.locator("#card").bounding_box()["height"]
    site.responses.clear()

    start_sensing(phone)
    dispatch_trip(phone.page, [("walk", 10)])
    wait_for_mode(phone, "walk")
    assert phone.page.locator(".shares output").count() == len(Model().spec.labels)
    assert phone.page.locator("#card").bounding_box()["height"] == pytest.approx(height, abs=1)
    assert phone.fits_viewport()
    phone.tap("Stop")
    phone.wait_for_text("Tap Start")
    assert len(phone.requests) == request_count
    # The browser itself checks the service worker for an update, shortly after a navigation.
    assert {path for path, _ in site.responses} <= {"/apps/tcmh/service-worker.js"}


def test_page_starts_on_the_events_of_virtual_sensors(open_page):
    phone = open_page(has_sensors=True)
    phone.tap("Start")
    phone.replay_until(simulate_trip([("walk", 120)]), until="#start:text-is('Stop')")
    assert "Tap Start" not in phone.text and "No motion sensors" not in phone.text


def test_page_reloads_and_classifies_after_the_host_has_stopped(open_page, site):
    phone = open_page()
    phone.wait_for_text("Saved for offline use")
    site.stop()
    for path in ("index.html", "?from=home-screen"):
        phone.open_tab(site.site_url + path)
        start_sensing(phone)
        dispatch_trip(phone.page, [("run", 5.5)])  # the first window alone gives the mode
        wait_for_mode(phone, "run")


def test_timeline_shows_the_last_ten_minutes_with_the_hidden_interval(open_page):
    phone = open_page()
    start_sensing(phone)
    dispatch_trip(phone.page, [("still", 60), ("run", 60)])
    wait_for_mode(phone, "run")
    phone.set_hidden(True)
    phone.set_hidden(False)
    wait_for_mode(phone, "unknown")
    dispatch_trip(phone.page, [("walk", 30)], start_s=120 + 545)
    wait_for_mode(phone, "walk")
    assert "The last 10:00" in phone.text
    spans = phone.page.locator(".timeline i").evaluate_all("spans => spans.map(span => span.title)")
    assert spans == ["run", "no data", "walk"]


def test_page_names_the_cause_when_it_has_no_mode(open_page):
    phone = open_page(script="")
    phone.tap("Start")
    phone.wait_for_text("No motion sensors respond")

    phone.page.evaluate("() => { DeviceMotionEvent.requestPermission = async () => 'denied' }")
    phone.tap("Start")
    phone.wait_for_text("No permission to use the motion sensors")

    phone.page.evaluate(f"() => {{ DeviceMotionEvent.requestPermission = undefined; {DISABLE_TIMEOUTS} }}")
    start_sensing(phone)
    dispatch_trip(phone.page, [("walk", 1)], rate_hz=5)
    phone.wait_for_text("Acceleration was logged at 5 Hz")
    assert "No permission" not in phone.text


def test_wake_lock_is_requested_before_the_motion_permission(open_page):
    script = """() => {
        window.calls = [];
        navigator.wakeLock.request = async () => { calls.push('lock'); return {release: () => calls.push('release')} };
        DeviceMotionEvent.requestPermission = async () => { calls.push('permission'); return 'denied' };
    }"""
    phone = open_page()
    phone.page.evaluate(script)
    phone.tap("Start")
    phone.wait_for_text("No permission")
    assert phone.page.evaluate("calls") == ["lock", "permission", "release"]


def test_damaged_model_and_missing_service_worker_are_reported(open_page, site):
    del site.files["/apps/tcmh/service-worker.js"]
    site.files["/apps/tcmh/model.tflite"] += b"\0"
    phone = open_page()
    phone.wait_for_text("The model did not load: the model is damaged")
    assert "cannot save the page" in phone.text and phone.page.is_disabled("#start")


def test_rebuilt_site_with_another_model_replaces_the_cached_one(open_page, site, tmp_path):
    phone = open_page()
    phone.wait_for_text("Self-test of tcmh-lite passed")
    write_bundles(Model("tcmh"), tmp_path / "package", tmp_path / "site")
    site.add_directory(tmp_path / "site", "/apps/tcmh/")
    phone.page.evaluate("""async () => {
        const replaced = new Promise((resolve) => navigator.serviceWorker.oncontrollerchange = resolve);
        await (await navigator.serviceWorker.ready).update();
        await replaced;
    }""")
    phone.page.reload()
    phone.wait_for_text("Self-test of tcmh passed")
    assert len(phone.page.evaluate("caches.keys()")) == 1
