import shutil

import pytest
from hypothesis import settings

from tests.support import clips, programs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that skips, but for the GPU's")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr[2]}"
    return report


@pytest.fixture(params=["pyav", "gstreamer"])
def ingest(request):
    if request.param == "gstreamer":
        request.getfixturevalue("gstreamer")
    return request.param


@pytest.fixture
def gstreamer():
    pytest.importorskip("crowdbaro.pipeline.gstreamer_source", exc_type=(ImportError, ValueError))


@pytest.fixture(scope="session")
def surge_clip(tmp_path_factory):
    return clips.surge_clip(tmp_path_factory.mktemp("surge") / "video.mp4")


@pytest.fixture
def started():
    """Starts programs, and ends them with the test."""
    with programs.Programs() as running:
        yield running


@pytest.fixture
def mosquitto(started, tmp_path):
    return programs.Mosquitto(started, tmp_path).start()


@pytest.fixture
def rtsp_server(started, tmp_path):
    return programs.RtspServer(started, tmp_path)


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1600, "height": 900}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    assert errors == []
