"""Who gets in, on the real service."""

import asyncio
import csv
import io
import socket
import ssl
import subprocess

import pytest
from playwright.sync_api import expect
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.clips import stage_site
from tests.support.programs import Programs, Service, absent_camera, crowdbaro, free_port

PASSWORD = "correct horse"
BACK = "[zones.back]\npolygon = [[0, 0], [5, 0], [5, 7]]"


def add_user(folder, name, role, *options):
    result = crowdbaro("user", "add", name, "--role", role, "--data-dir", folder / "data", *options, stdin=PASSWORD)
    assert result.returncode == 0, result.stderr
    return {"Authorization": f"Bearer {result.stdout.strip()}"}


def streamed(service, query="", **options):
    """The stream's first messages."""

    async def listen():
        address = f"{service.url.replace('http', 'ws')}/api/live{query}"
        async with asyncio.timeout(10), connect(address, ssl=service.trust, proxy=None, **options) as stream:
            return [await stream.recv() for _ in range(4)]

    return asyncio.run(listen())


@pytest.fixture(scope="module")
def open_service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("open")
    with Programs() as started:
        yield Service(started, folder, "run", stage_site(folder, absent_camera()))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    tokens = {role: add_user(folder, f"a {role}", role, "--token") for role in ("viewer", "operator", "admin")}
    tokens["steward"] = add_user(folder, "a steward", "operator", "--token", "--zone", "back")
    add_user(folder, "Ana", "operator")
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*making.split(), "-keyout", "key.pem", "-out", "cert.pem"], cwd=folder, check=True, capture_output=True
    )
    options = ["--behind-proxy", "--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]
    with Programs() as started:
        trust = ssl.create_default_context(cafile=folder / "cert.pem")
        service = Service(started, folder, "run", stage_site(folder, absent_camera(), tail=BACK), *options, trust=trust)
        service.alert("blind", **tokens["viewer"])
        yield service, tokens, folder


def test_beyond_loopback_it_refuses_to_start_without_accounts_and_tls(tmp_path):
    command = ["run", stage_site(tmp_path, absent_camera()), "--host", "0.0.0.0", "--data-dir", tmp_path / "data"]
    assert "needs accounts" in crowdbaro(*command, "--port", free_port()).stderr
    add_user(tmp_path, "Ana", "admin")
    assert "need TLS" in crowdbaro(*command, "--port", free_port()).stderr
    stored = tmp_path / "data/accounts.json"
    assert PASSWORD not in stored.read_text() and stored.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.example"}, 400),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_another_web_site_can_neither_read_nor_act(open_service, headers, status):
    assert open_service.request("GET", "/api/state", **headers)[0] == status
    assert open_service.request("POST", "/api/drills", {}, **headers)[0] == status


def test_another_web_site_cannot_open_the_stream(open_service):
    assert '"site"' in streamed(open_service, origin=open_service.url)[0]
    with pytest.raises(InvalidStatus):
        streamed(open_service, origin="http://elsewhere.example")


@pytest.mark.parametrize("address", ["clip.mp4", "file:///clip.mp4", "videotestsrc ! fakesink", "http://127.0.0.1:1/"])
def test_a_page_can_give_no_path_and_no_pipeline(open_service, address):
    status, answer = open_service.request("POST", "/api/setup/address", {"address": address})
    assert status == 400 and "starts with rtsp://" in answer["detail"]


def test_an_uploaded_playlist_is_no_video(open_service):
    status, answer = open_service.request("POST", "/api/setup/video", b"ffconcat version 1.0\nfile other.mp4\n")
    assert status == 400 and "not an MP4" in answer["detail"]


def test_passwords_stay_out_of_answers_and_large_bodies_are_refused_unread(open_service):
    assert "hunter2" not in str(open_service.request("GET", "/api/setup"))
    assert "hunter2" not in str(open_service.request("POST", "/api/setup/address", {"address": absent_camera()}))
    assert "hunter2" not in str(open_service.request("POST", "/api/session", {"password": "hunter2"}))
    with socket.create_connection(("127.0.0.1", open_service.port)) as link:
        link.sendall(b"POST /api/drills HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000000\r\n\r\n")
        assert b" 413 " in link.recv(100)


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("GET", "/api/state", "viewer operator admin steward"),
        ("GET", "/metrics", "viewer operator admin"),
        ("GET", "/api/history/events.csv", "viewer operator admin"),
        ("POST", "/api/drills", "operator admin"),
        ("GET", "/api/setup", "admin"),
    ],
)
def test_roles(guarded, method, path, allowed):
    service, tokens, _ = guarded
    body = {"seconds": 0.1} if method == "POST" else None
    statuses = {role: service.request(method, path, body, **token)[0] for role, token in tokens.items()}
    assert statuses == {role: 200 if role in allowed else 403 for role in tokens}


def test_no_route_but_health_and_signing_in_answers_a_stranger(guarded):
    service = guarded[0]
    paths = service.request("GET", "/api/openapi.json")[1]["paths"]
    routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    routes += [("GET", f"/api/{path}") for path in ("plan", "setup", "setup/picture", "history", "history/moment")]
    for token in ({}, {"Authorization": "Bearer "}, {"Cookie": "crowdbaro=QW5hLzk5OTk5OTk5OTkvMA"}):
        answering = {
            path
            for method, path in routes
            if service.request(method, path.replace("{", "").replace("}", ""), {}, **token)[0] != 401
        }
        assert answering == {"/healthz", "/api/session"}
    with pytest.raises(ConnectionClosed, match="4401"):
        streamed(service)


def test_a_steward_sees_and_answers_only_their_own_zones_and_a_note_stays_text(guarded):
    service, tokens, _ = guarded
    state = service.request("GET", "/api/state", **tokens["steward"])[1]
    assert ({each["zone"] for each in state["readings"] + state["alerts"]}, state["cameras"]) == ({"back"}, [])
    assert "front" not in str(streamed(service, "?zone=front", additional_headers=tokens["steward"]))

    body = {"by": "someone else", "note": "=1+1;=2"}
    for alert in service.request("GET", "/api/state", **tokens["admin"])[1]["alerts"]:
        path = f"/api/alerts/{alert['id']}/acknowledgement"
        assert service.request("POST", path, body, **tokens["viewer"])[0] == 403
        assert service.request("POST", path, body, **tokens["steward"])[0] == (204 if alert["zone"] == "back" else 404)
    last = list(csv.DictReader(io.StringIO(service.request("GET", "/api/history/events.csv", **tokens["viewer"])[1])))
    assert {(row["acknowledged_by"], row["note"]) for row in last} == {("", ""), ("a steward", "'=1+1;=2")}


def test_signing_in_and_being_removed(guarded, browser):
    service, _, folder = guarded
    page = browser.new_page(ignore_https_errors=True)
    page.goto(service.url)
    page.get_by_label("Name").fill("Ana")
    for password in ("wrong horse", PASSWORD):
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_text("password is wrong" if password != PASSWORD else "Sign out Ana")).to_be_visible()
    expect(page.get_by_role("link", name="Setup")).to_have_count(0)
    crowdbaro("user", "remove", "Ana", "--data-dir", folder / "data")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    statuses = [service.request("POST", "/api/session", {"name": "Ana", "password": PASSWORD})[0] for _ in range(12)]
    assert (statuses[0], statuses[-1]) == (401, 429)
