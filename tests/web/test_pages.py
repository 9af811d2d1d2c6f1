"""The control room in Chromium, against the real service."""

import json
import re
import signal
import time

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from crowdbaro.config.site import Site
from crowdbaro.sim.demo import SIZE
from tests.support.clips import stage_camera, stage_site
from tests.support.programs import Service, Subscriber, absent_camera, eventually

MARKUP = "<img src=x onerror=alert(1)>"
COUNT_TONES = """
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...all) {
  window.tones = (window.tones ?? 0) + 1;
  start.apply(this, all);
};
"""


def press_on(page, name):
    """Tab to the button, as someone without a mouse would."""
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == name:
            return page.keyboard.press("Enter")
    raise AssertionError(f"the keyboard doesn't reach {name}")


def test_the_demo_shows_an_alert_its_instruction_and_its_past(started, tmp_path, page):
    service, requests = Service(started, tmp_path, "demo"), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(service.url)
    expect(page.get_by_text("Simulated:")).to_be_visible()
    expect(page.get_by_role("row", name="walkway")).to_contain_text(re.compile(r"No alert\d+.*0\.000→"), timeout=20_000)
    page.wait_for_function("() => [...document.images].filter(image => image.naturalWidth).length == 2")
    expect(page.locator(".alert[data-kind=pressure]")).to_contain_text("Stop the show", timeout=40_000)
    expect(page.get_by_role("status")).to_contain_text("stage-front")
    expect(page.locator(".zone-outline[class*=is-]")).to_have_count(1)

    rang_s = time.time()  # the history is written in chunks, and Review opens at its end
    eventually(lambda: json.loads(service.get("/api/history"))["span_s"][1] >= rang_s)
    page.get_by_role("link", name="Review").click()
    slider = page.get_by_role("slider", name="Time")
    expect(page.get_by_role("row", name="stage-front")).to_contain_text("Density")
    slider.press("Home")
    expect(page.get_by_role("row", name="stage-front")).to_contain_text(re.compile(r"Pressure unknown(19|2\d)\d"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Readings, CSV").click()
    assert download.value.path().read_text("utf-8-sig").count("stage-front") > 10
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("POST /api/drills")).to_be_visible()
    assert all(url.removeprefix("blob:").startswith((service.url, "data:")) for url in requests)


def test_an_operator_handles_an_alert_by_keyboard_and_every_screen_and_mqtt_follow(started, tmp_path, page, browser):
    back = "[zones.back]\npolygon = [[0, 0], [5, 0], [5, 7]]"
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera(), "acknowledge_within_s = 2", back))
    subscriber, phone = Subscriber(started, service.mqtt_port), browser.new_page(viewport={"width": 360, "height": 740})
    page.add_init_script(COUNT_TONES)
    page.goto(service.url)
    phone.goto(f"{service.url}/?zone=front")
    expect(phone.locator(".alert")).to_contain_text("ESCALATED", timeout=15_000)
    expect(phone.get_by_role("row", name="front")).to_contain_text(re.compile("0% seen.*Blindunknownunknownunknown"))
    assert "back" not in phone.locator("main").inner_text() and not phone.locator(".site-map, .cameras").count()
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.get_by_text("No picture:")).to_be_visible()
    assert "hunter2" not in page.content()

    press_on(page, "Acknowledge")
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type("Ana")
    page.keyboard.press("Tab")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    expect(phone.locator(".alert")).to_contain_text(re.compile(f"✓ Ana, .*: {re.escape(MARKUP)}"))
    (state,) = eventually(lambda: subscriber.messages("zones/front/alerts/blind", change="acknowledged"))
    assert (state["state"], state["acknowledged"]["by"]) == ("firing", "Ana")
    page.wait_for_function("() => window.tones > 0")

    page.locator(".alert", has_text="back").get_by_role("button", name="Shelve").click()
    page.get_by_label("Reason").press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()  # it needs a reason
    page.get_by_label("Reason").fill("The mast is being moved")
    page.keyboard.press("Enter")
    expect(page.locator(".alert", has_text="back")).to_contain_text("by Ana: The mast is being moved")
    expect(page.get_by_role("status")).to_contain_text("2 active alerts")
    page.evaluate("window.tones = 0")
    page.wait_for_timeout(2000)
    assert page.evaluate("window.tones") == 0


def test_the_page_says_when_sound_is_blocked(started, tmp_path, page):
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera()))
    page.goto(service.url)
    expect(page.get_by_text("blocked sound")).to_be_visible()
    page.get_by_role("button", name="Turn sound on").click()
    expect(page.get_by_text("blocked sound")).to_have_count(0)


def test_a_service_that_hangs_or_dies_shows_as_no_connection_and_the_page_recovers(started, tmp_path, page, surge_clip):
    site = stage_site(tmp_path, surge_clip)
    service = Service(started, tmp_path, "run", site, "--loop")
    page.goto(service.url)
    expect(page.locator("figure img")).to_have_count(1)
    service.process.send_signal(signal.SIGSTOP)
    expect(page.get_by_role("status")).to_contain_text("No connection", timeout=5000)
    expect(page.locator("main.stale")).to_contain_text("Out of date")
    expect(page.locator("figure img, .site-map image")).to_have_count(0)
    service.process.kill()
    service.process.wait()
    Service(started, tmp_path, "run", site, "--loop", port=service.port)
    expect(page.locator("main:not(.stale) figure img")).to_have_count(1, timeout=10_000)


def click_on(canvas, share):
    box = canvas.locator("image").first.bounding_box()
    canvas.page.mouse.click(box["x"] + share[0] * box["width"], box["y"] + share[1] * box["height"])


def test_setup_leads_from_nothing_to_a_running_site(started, tmp_path, page, surge_clip):
    cv2.imwrite(str(tmp_path / "plan.png"), np.full((500, 1000), 230, np.uint8))  # x from -5 to 15 m, y from -1 to 9
    service = Service(started, tmp_path, "setup", tmp_path / "site.toml")
    page.goto(service.url)
    picture, ground = (page.get_by_role("application", name=name) for name in ("The camera's picture", "The ground"))

    def on_plan(x, y):
        click_on(ground, ((x + 5) / 20, (9 - y) / 10))

    def in_picture(x, y):
        click_on(picture, stage_camera().camera.project(np.array([x, y, 0])) / SIZE)

    page.get_by_label("video file").set_input_files(surge_clip)
    expect(page.get_by_alt_text("The picture from camera1")).to_be_visible()
    press_on(page, "Next")
    page.get_by_label("Floor plan").set_input_files(tmp_path / "plan.png")
    on_plan(-4, 0)
    on_plan(14, 0)
    page.get_by_label("Their distance").fill("18")
    page.keyboard.press("Enter")
    expect(page.get_by_text("It is 20.0 by 10.0 m")).to_be_visible()

    page.get_by_role("button", name="Next").click()
    for x, y in [(0, 0), (10, 0), (10, 7), (0, 7), (5, 3), (2, 5), (8, 2)]:
        in_picture(x, y)
        on_plan(x + 2 * (x == 8), y)
    expect(page.get_by_text("Point 6 doesn't agree")).to_be_visible(timeout=10_000)
    page.get_by_role("button", name="Remove point 6").click()
    expect(page.locator(".verdict")).to_contain_text(
        re.compile(r"is (9\.\d|10(\.\d)?) m up, and the worst point is 0\.0")
    )

    page.get_by_role("button", name="Next").click()
    for corner in [(0, 0), (10, 0), (10, 7)]:
        on_plan(*corner)
    in_picture(0, 7)
    expect(ground.locator(".handle.waiting")).to_have_count(4)
    page.get_by_label("Zone's name").fill("front")
    page.keyboard.press("Enter")
    page.get_by_label("Instruction for front").fill("Open gate C")
    for tool, canvas in (("wall", ground), ("mask", picture)):
        page.get_by_role("button", name=f"Draw a {tool}").click()
        for keys in (["ArrowUp"] * 3, ["ArrowUp"], ["ArrowLeft"] * 2):
            for key in [*keys, "Enter"]:
                canvas.press(key)
        page.get_by_role("button", name=f"Finish the {tool}").click()
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Save and start").click()
    expect(page.get_by_role("row", name="front")).to_contain_text(re.compile(r"2[0-5]\d"), timeout=20_000)
    expect(page.locator(".site-map image.plan")).to_have_count(1)
    site = Site.load(tmp_path / "site.toml")
    assert site.zone_areas()["front"].area == pytest.approx(70, rel=0.03)
    assert (site.zones["front"].instruction, len(site.walls), len(site.cameras["camera1"].masks)) == (
        "Open gate C",
        1,
        1,
    )

    page.get_by_role("link", name="Setup").click()
    page.get_by_role("button", name="4. Zones").click()
    page.get_by_label("Density levels of front").select_option("walkway")
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Save and apply").click()
    expect(page.get_by_role("status")).to_contain_text("front: Density", timeout=20_000)
    assert service.alert("density")["threshold"] in (2, 3)
    assert len(list((tmp_path / "uploads").iterdir())) == 2


def test_a_flood_of_blind_alerts_is_acknowledged_at_once_and_no_other_with_it(started, tmp_path, page):
    zones = "".join(f"[zones.z{x}]\npolygon = [[{x}, 0], [{x + 2}, 0], [{x + 2}, 5]]\n" for x in (0, 2, 4))
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera(), tail=zones))
    service.request("POST", "/api/drills", {})
    page.add_init_script("localStorage.setItem('crowdbaro.name', 'Ana')")
    page.goto(service.url)
    page.get_by_role("button", name="Acknowledge all 4 blind alerts").click()
    expect(page.locator(".alert.answered")).to_have_count(4)
    assert [each["kind"] for each in service.state()["alerts"] if not each["acknowledged"]] == ["drill"]
