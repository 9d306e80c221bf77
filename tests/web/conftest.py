from pathlib import Path

import pytest

from runtime import Model
from tests.live.chromium import launch_chromium
from tests.web.host import run_host
from web.build import build_web


@pytest.fixture(scope="session")
def web_build(tmp_path_factory):
    """The site's directory and the tarball's path, with the default model."""
    return build_web(Model(), tmp_path_factory.mktemp("web"))


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def host():
    with run_host() as host:
        yield host


@pytest.fixture(scope="module")
def package_page(browser, host, web_build):
    """An empty page with the package as the global `tcmh`, and replay.js as `replay`."""
    url = host.add_directory(web_build[0], "/")
    host.files |= {"/index.html": b"<!doctype html>", "/replay.js": Path(__file__).with_name("replay.js").read_bytes()}
    page = browser.new_page()
    page.goto(url)
    page.evaluate("async () => { window.tcmh = await import('/tcmh.js'); window.replay = await import('/replay.js'); }")
    return page
