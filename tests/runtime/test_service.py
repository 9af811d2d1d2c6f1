"""The live service as a process, with a real broker, RTSP server, subscriber and browser."""

import re
import socket
import subprocess
import urllib.error
from datetime import datetime

import psutil
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from tests.support.clips import ONSET_S, stage_site
from tests.support.programs import Mosquitto, Service, Subscriber, crowdbaro, eventually, free_port

READING = "zones/front/reading"


def metrics(service):
    families = text_string_to_metric_families(service.get("/metrics"))
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def absent_camera():
    return f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/one"


def test_a_file_rings_through_the_embedded_broker_and_goes_blind_when_it_ends(started, tmp_path, surge_clip):
    service = Service(started, tmp_path, "run", stage_site(tmp_path, surge_clip))
    subscriber = Subscriber(started, service.mqtt_port)
    alert = eventually(lambda: subscriber.messages("events", kind="pressure"), 40)[0]
    assert (alert["state"], alert["zone"]) == ("firing", "front")
    assert ONSET_S < alert["t_s"] < ONSET_S + 12
    assert service.get("/healthz") == "ok\n"
    assert metrics(service)["crowdbaro_zone_pressure_max", "front"] > 0.02
    reading = subscriber.messages(READING)[-1]
    assert datetime.fromisoformat(reading["valid_until"]) > datetime.fromisoformat(reading["time"])

    process = psutil.Process(service.process.pid)
    assert {address.ip for each in process.net_connections() for address in (each.laddr, each.raddr) if address} == {
        "127.0.0.1"
    }
    assert not [each.path for each in process.memory_maps() if "/torch/" in each.path]

    eventually(lambda: subscriber.messages("events", kind="blind"))
    assert subscriber.messages(READING)[-1]["count"] is None
    assert ("crowdbaro_zone_people", "front") not in metrics(service)
    latecomer = Subscriber(started, service.mqtt_port)
    assert eventually(lambda: latecomer.messages("zones/front/alerts/pressure"))[0]["state"] == "firing"

    service.process.terminate()
    assert service.process.wait(15) == 0
    assert subscriber.texts("status") == ["online", "offline"]
    assert "Traceback" not in service.log


def test_rtsp_rings_mosquitto_and_a_lost_camera_comes_back(
    started, tmp_path, ingest, surge_clip, mosquitto, rtsp_server
):
    site = stage_site(tmp_path, rtsp_server.url, f'ingest = "{ingest}"', f'[mqtt]\nurl = "{mosquitto.url}"')
    subscriber, service = Subscriber(started, mosquitto.port), Service(started, tmp_path, "run", site)
    assert f"through {ingest}" in service.log.lower()
    playing_s = eventually(lambda: subscriber.messages(READING))[-1]["t_s"]
    camera = rtsp_server.play(surge_clip)
    alert = eventually(lambda: subscriber.messages("events", kind="pressure"), 40)[0]
    assert ONSET_S < alert["t_s"] - playing_s < ONSET_S + 12

    camera.kill()
    eventually(lambda: [each["state"] for each in subscriber.messages("events", kind="blind")][-1:] == ["firing"])
    assert subscriber.messages(READING)[-1]["pressure_max"] is None
    rtsp_server.play(surge_clip)
    eventually(lambda: subscriber.messages(READING)[-1]["count"])
    assert not subscriber.messages("events", kind="pressure", state="resolved")


def test_an_alert_outlives_a_dead_broker_and_a_killed_service(started, tmp_path):
    broker = Mosquitto(started, tmp_path)
    site = stage_site(tmp_path, absent_camera(), tail=f'[mqtt]\nurl = "{broker.url}"')
    first = Service(started, tmp_path, "run", site)
    eventually(lambda: "blind critical" in first.log)
    eventually(lambda: metrics(first)["crowdbaro_events_undelivered",] == 1)
    first.process.kill()

    subscriber = Subscriber(started, broker.start().port)
    second = Service(started, tmp_path, "run", site)
    (event,) = eventually(lambda: subscriber.messages("events"))
    assert (event["kind"], event["sequence"]) == ("blind", 1)
    eventually(lambda: metrics(second)["crowdbaro_events_undelivered",] == 0)

    broker.kill()
    subscriber = Subscriber(started, broker.start().port)
    assert eventually(lambda: subscriber.messages("zones/front/alerts/blind")) == [event]
    eventually(lambda: subscriber.texts("status") == ["online"])
    second.process.kill()
    eventually(lambda: subscriber.texts("status") == ["online", "offline"])
    assert subscriber.messages("events") == []
    assert "hunter2" not in first.log + second.log


@pytest.mark.parametrize("password", ["hunter2", "hunter2%40%2F"])
def test_a_broker_with_passwords(started, tmp_path, mosquitto, password):
    mosquitto.kill()
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "passwords", "me", "hunter2@/"], check=True)
    url = mosquitto.start(f"password_file {tmp_path / 'passwords'}").url.replace("//", f"//me:{password}@")
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera(), tail=f'[mqtt]\nurl = "{url}"'))
    if password == "hunter2":
        eventually(lambda: "refused the connection: Not authorized" in service.log)
    else:
        subscriber = Subscriber(started, mosquitto.port, "-u", "me", "-P", "hunter2@/")
        eventually(lambda: subscriber.texts("status") == ["online"])
    assert "hunter2" not in service.log + service.get("/metrics")


def test_a_looped_file_plays_again(started, tmp_path, surge_clip):
    started("ffmpeg", "-v", "error", "-i", surge_clip, "-t", 1, "-c", "copy", tmp_path / "short.mp4").wait()
    service = Service(started, tmp_path, "run", stage_site(tmp_path, "short.mp4"), "--loop")
    eventually(lambda: metrics(service).get(("crowdbaro_camera_frames_total", "stage"), 0) > 15)


@pytest.mark.parametrize("option", ["--port", "--mqtt-port"])
def test_a_port_in_use_is_a_short_error(option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {"--port": free_port(), "--mqtt-port": free_port(), option: taken.getsockname()[1]}
        result = crowdbaro("demo", *(word for pair in ports.items() for word in pair))
    assert result.returncode == 1
    assert f"Address already in use. Choose another with {option}" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_page_shows_the_demo_and_says_when_it_cannot_be_believed(started, tmp_path, page):
    service, requests, errors = Service(started, tmp_path, "demo"), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(service.url)
    expect(page.get_by_text("Simulated:")).to_be_visible()
    expect(page.get_by_role("row", name="walkway")).to_contain_text(
        re.compile(r"No alert\d+0\.\d0\.000100%"), timeout=20_000
    )
    page.wait_for_function("() => [...document.images].filter(image => image.naturalWidth).length == 2")
    expect(page.locator(".alert[data-kind=pressure]")).to_contain_text("stage-front", timeout=40_000)
    expect(page.get_by_role("status")).to_contain_text("active alert")
    with pytest.raises(urllib.error.HTTPError, match="400"):
        service.get("/metrics", Host="elsewhere.example")

    service.process.kill()
    expect(page.get_by_role("status")).to_have_text("No connection", timeout=5000)
    expect(page.locator("img")).to_have_count(0)
    assert all(url.removeprefix("blob:").startswith(service.url) for url in requests)
    assert errors == []


def test_the_page_shows_a_blind_zone_as_unknown(started, tmp_path, page):
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera()))
    page.goto(service.url)
    expect(page.get_by_role("row", name="front")).to_contain_text("Blindunknownunknownunknown0%", timeout=15_000)
    expect(page.get_by_text("No picture:")).to_be_visible()
    assert "hunter2" not in page.content()
