"""Print the static page's memory over a simulated day of motion events. Run it after `make web`; it takes minutes.

python -m benchmarks.web_memory
"""

from pathlib import Path

from runtime.simulate import MOTIONS
from tests.live.chromium import PhoneBrowser, launch_chromium
from tests.web.host import run_host
from tests.web.motion import DISABLE_TIMEOUTS, dispatch_trip, start_sensing

CAPTURE_WASM = """
    const instantiate = WebAssembly.instantiate;
    WebAssembly.instantiate = async (...parameters) => {
        const result = await instantiate(...parameters);
        window.wasmMemory = Object.values(result.instance.exports).find((value) => value instanceof WebAssembly.Memory);
        return result;
    };
"""


def measure_memory(phone: PhoneBrowser) -> str:
    """Return the sizes of the heap, array buffers, WebAssembly memory and DOM of `phone`, after garbage collection."""
    phone.page.evaluate("new Promise(requestAnimationFrame)")
    phone.devtools.send("HeapProfiler.collectGarbage")
    usage = phone.devtools.send("Runtime.getHeapUsage")
    wasm_bytes = phone.page.evaluate("wasmMemory.buffer.byteLength")
    return (
        f"heap {usage['usedSize'] / 1e6:.2f} MB, buffers {usage['backingStorageSize'] / 1e6:.2f} MB, "
        f"WebAssembly {wasm_bytes / 1e6:.2f} MB, {phone.devtools.send('Memory.getDOMCounters')['nodes']} DOM nodes"
    )


def main() -> None:
    with launch_chromium() as browser, run_host() as host:
        url = host.add_directory(Path("build/web"), "/")
        phone = PhoneBrowser(browser, url, has_sensors=False, script=DISABLE_TIMEOUTS + CAPTURE_WASM)
        start_sensing(phone)
        for hour in range(24):
            dispatch_trip(phone.page, [(mode, 45) for mode in MOTIONS], start_s=3600 * hour, duration_s=3600)
            print(f"{hour + 1:2} h: {measure_memory(phone)}, mode {phone.page.inner_text('.mode b')}", flush=True)


if __name__ == "__main__":
    main()
