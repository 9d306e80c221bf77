"""Both pages in Chromium, end to end. Screenshots are left in each test's temporary directory."""

import json
import math
import signal
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import Error as PlaywrightError

from runtime import InputError
from runtime.live.recorder import validate_directory_label
from runtime.live.web.certificate import load_or_create_certificate
from runtime.readers import read_recording
from tests.live.chromium import FROZEN_CLOCKS, SENSOR_TYPES, PhoneBrowser, launch_chromium
from tests.live.fake_sensor_logger import RunningServer, build_bodies, send_request
from tests.live.helpers import concatenate_batches, format_json_lines, poll_until, simulate_mode

pytestmark = pytest.mark.system

# Logs the events that arrive while the page listens.
LOG_EVENTS = """
window.eventTimesMs = [];
const logEvent = (event) => event.accelerationIncludingGravity.x === null || eventTimesMs.push(event.timeStamp);
for (const name of ['addEventListener', 'removeEventListener']) {
    const original = window[name];
    window[name] = (type, ...rest) => {
        original(type, ...rest);
        if (type === 'devicemotion') original(type, logEvent);
    };
}
"""
# Logs the acknowledged messages, and fakes outages. Playwright's routes race with a request in flight.
FAKE_NETWORK = """
window.network = localStorage.network ?? 'up';
window.acknowledged = [];
const realFetch = window.fetch;
window.fetch = async (url, options) => {
    const state = network;
    if (state === 'down') throw new TypeError('Failed to fetch');
    if (state === 'rejected') return new Response('This URL is out of date.', {status: 403});
    if (state === 'bad gateway') {
        return new Response('<h1>502 Bad Gateway</h1>', {status: 502, headers: {'Content-Type': 'text/html'}});
    }
    network = 'up';
    const reply = await realFetch(url, options);
    if (state === 'loses one reply') throw new TypeError('Failed to fetch');
    if (reply.ok && options?.body) acknowledged.push(options.body);
    return reply;
};
"""
# The test settles the permission and wake lock requests, so it controls what happens while they are pending.
DEFERRED_REQUESTS = """
window.pending = {permission: [], lock: []};
window.heldCount = 0;
const ask = (kind) => new Promise((resolve, reject) => pending[kind].push({resolve, reject}));
DeviceMotionEvent.requestPermission = () => ask('permission');
navigator.wakeLock.request = () => ask('lock').then(() => {
    let isHeld = ++heldCount;
    return {release() { if (isHeld) heldCount--; isHeld = false; }};
});
"""
AS_SAFARI = """
Object.defineProperty(navigator, 'vendor', {value: 'Apple Computer, Inc.'});
DeviceMotionEvent.requestPermission = async () => navigator.userActivation.isActive ? window.answer : 'denied';
"""


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    phones = []

    def open_page(url, **options):
        phones.append(PhoneBrowser(browser, url, **options))
        return phones[-1]

    yield open_page
    for phone in phones:
        phone.context.close()
        assert not phone.errors


@pytest.fixture(scope="module")
def idle_stream(tmp_path_factory):
    with RunningServer(tmp_path_factory.mktemp("idle"), source="browser") as stream:
        yield stream


@pytest.fixture(scope="module")
def recording_stream(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recording")
    with RunningServer(directory, f"--record={directory / 'trips'}", "--silence=600", source="browser") as stream:
        stream.directory = directory / "trips"
        yield stream


@pytest.fixture
def open_scripted_phone(open_page, recording_stream):
    """Return a function that opens the phone page with frozen clocks, a fake network and no sensors of its own."""

    def open_scripted_phone(url=recording_stream.urls["phone"], script=""):
        return open_page(url, has_sensors=False, script=FROZEN_CLOCKS + FAKE_NETWORK + script)

    return open_scripted_phone


def assert_one_gapless_recording(directory, duration_s):
    (path,) = directory.iterdir()
    time_s = read_recording(path).sensors["accelerometer"].time_s
    assert time_s - time_s[0] == pytest.approx(np.arange(50 * duration_s) / 50, abs=1e-5)
    assert path.read_text().count("accelerometer,") == len(time_s)


def set_network(phone, state):
    """Set the fake network's `state`, in this page and in later ones."""
    phone.page.evaluate("(state) => { network = localStorage.network = state; }", state)


def get_sent_messages(phone):
    return [json.loads(request.post_data) for request in phone.requests if request.method == "POST"]


def get_acknowledged_times_s(phone):
    messages = list(map(json.loads, phone.page.evaluate("acknowledged")))
    assert [message["messageId"] for message in messages] == list(range(len(messages)))
    records = [record for message in messages for record in message["payload"]]
    return [record["time"] / 1e9 for record in records if record["name"] == "totalacceleration"]


def settle_requests(phone, kind, outcome="resolve"):
    """Settle the pending requests of `kind` with `outcome`, and return their count."""
    return phone.page.evaluate(f"pending.{kind}.splice(0).map((request) => request.{outcome}()).length")


def test_every_sensor_event_is_recorded_once_over_https_despite_an_outage(open_page, tmp_path):
    """Chromium's own events, whose rate depends on the machine's load, so no mode is expected."""
    load_or_create_certificate(tmp_path / "own.pem", ["127.0.0.1"])
    options = f"--certificate={tmp_path / 'own.pem'}", f"--record={tmp_path / 'trips'}"
    with RunningServer(tmp_path, *options, "--silence=60", source="browser") as stream:
        phone = open_page(stream.urls["phone"], script=LOG_EVENTS + FAKE_NETWORK)
        for sensor in SENSOR_TYPES:
            phone.set_sensor_reading(sensor, (1, 2, 9.5))
        phone.start()
        poll_until(lambda: get_acknowledged_times_s(phone))
        phone.start("Jog")
        phone.wait_for_text("of jog")
        phone.page.evaluate("network = 'down'")
        phone.wait_for_text("No connection")
        phone.page.evaluate("network = 'loses one reply'")
        phone.tap("Stop")
        event_times_s = np.array(phone.page.evaluate("eventTimesMs")) / 1000
        poll_until(lambda: len(get_acknowledged_times_s(phone)) >= len(event_times_s))
        sent_s = get_acknowledged_times_s(phone)
        assert stream.stop() == 0

    assert "repeated messages: 1" in stream.stderr
    (plain,), (labelled,) = (tmp_path / "trips").glob("*.csv"), (tmp_path / "trips").glob("jog/*.csv")
    saved = concatenate_batches(map(read_recording, (plain, labelled)))
    assert saved["accelerometer"].time_s == pytest.approx(sent_s, rel=0, abs=1e-6)
    assert np.diff(sent_s) == pytest.approx(np.diff(event_times_s), rel=0, abs=1e-5)
    assert {urlsplit(request.url).netloc for request in phone.requests} == {urlsplit(stream.urls["phone"]).netloc}
    assert not any(request.headers.get("referer") for request in phone.requests)


@pytest.mark.parametrize(
    ("script", "sign"), [("", 1), (AS_SAFARI + "window.answer = 'granted'", -1)], ids=["chrome", "safari"]
)
def test_samples_have_our_units_and_androids_signs(open_page, idle_stream, script, sign):
    phone = open_page(idle_stream.urls["phone"], script=script)
    for sensor, values in {
        "accelerometer": (1, 2, 9.5),
        "linear_acceleration": (1, 2, 3),
        "gyroscope": (1, 2, 3),
    }.items():
        phone.set_sensor_reading(sensor, values)
    with phone.page.expect_response("**/browser"):
        phone.tap("Start")
    last = {record["name"]: list(record["values"].values()) for record in get_sent_messages(phone)[0]["payload"]}
    assert last["totalacceleration"] == pytest.approx([sign, 2 * sign, 9.5 * sign])
    assert last["accelerometer"] == pytest.approx([sign, 2 * sign, 3 * sign])
    assert last["gyroscope"] == pytest.approx([1, 2, 3], abs=math.radians(0.1))
    assert phone.page.is_hidden("#recorder")


def test_the_page_says_that_permission_is_missing(open_page, idle_stream):
    safari = open_page(idle_stream.urls["phone"], script=AS_SAFARI + "window.answer = 'denied'")
    chrome = open_page(idle_stream.urls["phone"])
    chrome.context.clear_permissions()
    chrome.context.grant_permissions([])  # and so denies all others
    for phone, advice in ((safari, "Quit the browser"), (chrome, "site's settings")):
        phone.tap("Start")
        phone.wait_for_text("No permission to use the motion sensors")
        assert advice in phone.text and not get_sent_messages(phone)


def test_the_page_says_that_there_are_no_sensors(open_page, idle_stream):
    laptop = open_page(idle_stream.urls["phone"], has_sensors=False)
    laptop.tap("Start")
    laptop.wait_for_text("No motion sensors")


def test_the_wake_lock_is_requested_before_permission_and_again_after_hiding(open_page, idle_stream):
    phone = open_page(idle_stream.urls["phone"], script=DEFERRED_REQUESTS)
    phone.tap("Start")
    assert settle_requests(phone, "lock") == 1  # WebKit would reject a request made after the permission dialog
    assert settle_requests(phone, "permission") == 1
    phone.page.wait_for_selector("#stop:enabled")
    for outcome, text in (("resolve", "This page was hidden"), ("reject", "will not keep the screen on")):
        assert text not in phone.text
        phone.set_hidden(True)
        phone.set_hidden(False)
        assert settle_requests(phone, "lock", outcome) == 1
        phone.wait_for_text(text)


@pytest.mark.parametrize("outcome", ["resolve", "reject"])
def test_a_stop_before_the_wake_lock_is_granted_leaves_no_lock_and_no_warning(open_page, idle_stream, outcome):
    phone = open_page(idle_stream.urls["phone"], script=DEFERRED_REQUESTS)
    phone.tap("Start")
    settle_requests(phone, "permission")
    phone.tap("Stop")
    assert settle_requests(phone, "lock", outcome) == 1
    assert phone.page.evaluate("heldCount") == 0
    phone.tap("Start")
    settle_requests(phone, "permission")
    phone.page.wait_for_selector("#stop:enabled")
    assert "will not keep the screen on" not in phone.text


def test_two_taps_before_permission_is_given_count_as_one(open_page, recording_stream):
    phone = open_page(recording_stream.urls["phone"], script=DEFERRED_REQUESTS)
    phone.page.fill("#label", "bus")
    phone.tap("Record")
    phone.tap("Record")
    assert settle_requests(phone, "permission") == settle_requests(phone, "lock") == 1
    phone.page.wait_for_selector("#finish:enabled")
    assert phone.page.evaluate("heldCount") == 1
    phone.tap("Stop")
    assert phone.page.evaluate("heldCount") == 0


def test_a_page_that_was_hidden_before_permission_was_given_says_for_how_long(open_page, idle_stream):
    phone = open_page(idle_stream.urls["phone"], script=DEFERRED_REQUESTS)
    phone.page.clock.set_fixed_time("2026-03-01T12:00:00Z")
    phone.tap("Start")
    phone.set_hidden(True)
    settle_requests(phone, "permission")
    phone.page.wait_for_selector("#stop:enabled")
    phone.page.clock.set_fixed_time("2026-03-01T12:01:30Z")
    phone.set_hidden(False)
    phone.wait_for_text("This page was hidden")
    assert "hidden for 1:30" in phone.text


def test_the_saved_duration_counts_only_what_the_server_confirms(open_scripted_phone, tmp_path):
    record_option = f"--record={tmp_path / 'trips'}"
    with RunningServer(tmp_path, record_option, source="browser") as stream:
        phone, port = open_scripted_phone(stream.urls["phone"]), urlsplit(stream.urls["phone"]).port
        phone.start("bus")
        phone.dispatch_motion(4)
        phone.wait_for_text("Saved 0:04 of bus")
    with RunningServer(tmp_path, source="browser", port=port):
        phone.dispatch_motion(2)
        phone.wait_for_text("Not recording: tcmh is running without --record")
        assert "Saved 0:04 of bus" in phone.text
    with RunningServer(tmp_path, record_option, source="browser", port=port):
        phone.dispatch_motion(7)
        phone.wait_for_text("Saved 0:11 of bus")
        assert "Not recording" not in phone.text
    assert sum(path.read_text().count("accelerometer,") for path in tmp_path.glob("trips/bus/*")) == 11 * 50


@pytest.mark.parametrize("interruption", ["reload", "crash"])
def test_unsent_samples_and_the_label_survive(open_scripted_phone, recording_stream, interruption):
    phone = open_scripted_phone()
    phone.start(interruption)
    phone.dispatch_motion(2)
    phone.wait_for_text("Saved 0:02")
    set_network(phone, "down")
    phone.dispatch_motion(30)
    if interruption == "reload":
        phone.page.reload()
    else:
        phone.set_hidden(True)  # a phone kills only hidden tabs
        # A read transaction waits for the earlier writes.
        phone.page.evaluate(
            "import('./phone-storage.js').then(({PhoneStorage}) => new PhoneStorage().load()).then(() => 0)"
        )
        with suppress(PlaywrightError), phone.page.expect_event("crash"):
            phone.page.goto("chrome://crash")
        phone.open_tab(recording_stream.urls["phone"])
    phone.wait_for_text(f"The recording of {interruption} is paused")
    assert "Saved 0:02" in phone.text
    set_network(phone, "up")
    phone.wait_for_text("Saved 0:32")
    phone.start()
    phone.dispatch_motion(3)
    phone.wait_for_text(f"Saved 0:35 of {interruption}")
    assert_one_gapless_recording(recording_stream.directory / interruption, 35)


def test_without_storage_the_page_works_and_warns_of_an_outage(open_scripted_phone):
    phone = open_scripted_phone(
        script="""
        indexedDB.open = () => { throw new DOMException('', 'SecurityError'); };
        navigator.locks.request = async () => indexedDB.open();"""
    )
    phone.start("no storage")
    set_network(phone, "down")
    phone.dispatch_motion(2)
    phone.wait_for_text("cannot store the unsent samples")
    set_network(phone, "up")
    phone.wait_for_text("Saved 0:02")


def test_a_label_is_validated_offline_by_the_servers_rule(open_scripted_phone):
    phone = open_scripted_phone()
    phone.page.fill("#label", "../<b>")
    set_network(phone, "down")
    phone.tap("Record")
    phone.wait_for_text("Not recording under that label: a label starts with")
    assert phone.page.is_disabled("#finish")
    texts = [
        " Bus ",
        "E-Scooter \t2",
        "बस",
        "\uff22us",
        "İ",
        "½",
        "-a",
        "a.b",
        "a/b",
        "🚌",
        "Unknown",
        "x" * 40,
        "x" * 41,
    ]
    script = """async (text) => {
        try { return (await import('./label.js')).validateLabel(text); } catch (error) { return error.message; }
    }"""
    for text in texts:
        try:
            expected = validate_directory_label(text)
        except InputError as error:
            expected = str(error)
        assert phone.page.evaluate(script, text) == expected


def test_a_double_tap_on_record_starts_one_recording(open_scripted_phone, recording_stream):
    phone = open_scripted_phone()
    phone.start()
    phone.page.fill("#label", "double")
    box = phone.page.locator("#record").bounding_box()
    for _ in range(2):
        phone.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        phone.page.wait_for_selector("#finish:enabled")
        phone.dispatch_motion(1)
    phone.tap("Finish")
    phone.dispatch_motion(1)
    phone.wait_for_text("Saved 0:02 of double")
    assert_one_gapless_recording(recording_stream.directory / "double", 2)


def test_a_second_tab_takes_over_the_recording_only_on_start(open_scripted_phone, recording_stream):
    phone = open_scripted_phone()
    first_tab = phone.page
    phone.start("tabs")
    phone.dispatch_motion(3)
    phone.wait_for_text("Saved 0:03")
    phone.open_tab(recording_stream.urls["phone"])
    phone.wait_for_text("open in another tab")
    assert first_tab.is_enabled("#stop")
    phone.start()
    first_tab.get_by_text("open in another tab").wait_for()
    assert first_tab.is_disabled("#stop")
    phone.dispatch_motion(5)
    phone.wait_for_text("Saved 0:08 of tabs")
    phone.page.wait_for_selector(".shares")  # neither tab has the samples of a whole window after the 2 s lag
    phone.page.close()
    first_tab.get_by_text("The recording of tabs is paused").wait_for()
    assert_one_gapless_recording(recording_stream.directory / "tabs", 8)


def test_record_stays_in_position_through_the_first_mode_and_a_proxy_error(
    open_scripted_phone, recording_stream, tmp_path
):
    phone = open_scripted_phone()
    phone.page.wait_for_selector("#record")
    expected_box = phone.page.locator("#record").bounding_box()
    phone.start()
    phone.dispatch_motion(10)
    phone.page.wait_for_selector("#card:has(.timeline i) .shares")
    _, text = send_request(recording_stream.urls["watch"].replace("/watch", "/phones"), None, "GET")
    (state,) = [state for state in json.loads(text) if state["name"] == phone.page.inner_text(".name")]
    assert phone.page.inner_text(".mode b") == state["mode"]
    assert phone.page.locator(".shares span").all_inner_texts() == [label for label, *_ in state["probabilities"]]
    assert phone.fits_viewport()
    phone.page.screenshot(path=tmp_path / "phone.png", full_page=True)
    assert phone.page.locator("#record").bounding_box() == expected_box
    set_network(phone, "bad gateway")
    phone.dispatch_motion(1)
    phone.wait_for_text("No connection to tcmh (HTTP status 502)")
    assert "<" not in phone.text
    assert phone.page.inner_text(".mode") == "unknown" and not phone.page.locator(".shares").count()
    assert phone.page.locator("#record").bounding_box() == expected_box


def test_the_watch_page_shows_a_proxy_error_as_its_status(open_page, idle_stream):
    watcher = open_page(idle_stream.urls["watch"], script=FAKE_NETWORK + "network = 'bad gateway';")
    watcher.wait_for_text("No connection to tcmh (HTTP status 502)")
    assert "<" not in watcher.text
    set_network(watcher, "rejected")
    watcher.wait_for_text("This URL is out of date.")


def test_a_wrong_token_gives_a_page_at_phone_width(open_page, idle_stream):
    phone = open_page(idle_stream.urls["phone"].replace("/phone", "x/phone"))
    assert "Use the whole URL that tcmh printed" in phone.text
    assert phone.fits_viewport() and phone.page.evaluate("visualViewport.scale") == 1


def test_the_end_of_the_input_is_not_shown_as_a_lost_connection(open_page, tmp_path):
    with RunningServer(tmp_path, "--watch", "--silence=600", source="-") as stream:
        watcher = open_page("about:blank")
        with watcher.page.expect_response("**/end"):
            watcher.page.goto(stream.urls["watch"])
        stream.write(format_json_lines(simulate_mode(12).sensors))
        stream.process.stdin.close()
        watcher.wait_for_text("The stream has ended")
        assert stream.process.wait() == 0
    for _ in range(2):  # the page has handled the first failure by the time of the second
        watcher.page.wait_for_event("requestfailed", lambda request: request.url.endswith("/phones"))
    assert "onnection" not in watcher.text and "The last 0:" in watcher.text
    assert watcher.page.inner_text(".mode b") == "unknown"


def test_the_watch_page_shows_every_phone_as_text_and_no_stale_mode(open_page, tmp_path):
    names = {"<img src=x onerror=alert(1)>" + "w" * 60: "run", "Pixel": "still"}
    with RunningServer(tmp_path, "--silence=60") as stream:
        watcher = open_page(stream.urls["watch"] + "/")
        watcher.wait_for_text("Waiting for a phone")
        for name, mode in names.items():
            for content in build_bodies(simulate_mode(12, mode), phone=name):
                send_request(stream.urls["android"], content)
        stream.wait_until(lambda: len(stream.windows) == 14)
        watcher.page.get_by_text("The last 0:11").nth(1).wait_for()
        modes = {window["recording"]: window["mode"] for window in stream.windows}
        assert watcher.page.locator(".name").all_inner_texts() == list(names)
        assert watcher.page.locator(".mode b").all_inner_texts() == [modes[name] for name in names]
        assert watcher.fits_viewport() and not watcher.page.locator("img").count()
        watcher.page.screenshot(path=tmp_path / "watch.png", full_page=True)
        stream.stop(signal.SIGKILL)
    watcher.wait_for_text("No connection to tcmh")
    assert watcher.page.locator(".mode b").all_inner_texts() == ["unknown"] * 2
