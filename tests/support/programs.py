"""Real servers and the real command, on loopback."""

import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, suppress
from threading import Thread

import pytest

COMMAND = [sys.executable, "-m", "crowdbaro"]


def crowdbaro(*args, stdin="", **options):
    return subprocess.run(
        [*COMMAND, *map(str, args)], input=stdin, capture_output=True, text=True, timeout=240, **options
    )


def tool(program, *args, check=True, **options):
    """What it prints, on either stream."""
    path = shutil.which(program) or pytest.skip(f"{program} is not installed")
    result = subprocess.run([path, *map(str, args)], capture_output=True, text=True, timeout=120, **options)
    if check and result.returncode:
        raise subprocess.SubprocessError(result.stdout + result.stderr)
    return result.stdout or result.stderr


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def absent_camera():
    return f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/one"


def eventually(check, within_s=20, every_s=0.05):
    deadline = time.monotonic() + within_s
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not so after {within_s} s"
        time.sleep(every_s)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Programs(ExitStack):
    def __init__(self, quiet=False):
        super().__init__()
        self._quiet = quiet

    def __call__(self, program, *args, **options):
        """The process, whose output gathers in its `lines`."""
        path = shutil.which(program) or pytest.skip(f"{program} is not installed")
        process = subprocess.Popen(
            [path, *map(str, args)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        process.lines = []
        Thread(target=lambda: [process.lines.append(line.rstrip("\n")) for line in process.stdout], daemon=True).start()
        if not self._quiet:
            self.callback(lambda: print(program, *process.lines[-15:], sep="\n  "))
        self.callback(process.wait)
        self.callback(process.kill)
        return process


class Mosquitto:
    def __init__(self, started, folder):
        self._started, self._config, self.port = started, folder / "mosquitto.conf", free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def start(self, settings="allow_anonymous true"):
        self._config.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self.process = self._started("mosquitto", "-c", self._config)
        eventually(lambda: listening(self.port))
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class Subscriber:
    def __init__(self, started, port, *options, topic="crowdbaro/v1/#"):
        self._process = started("mosquitto_sub", "-h", "127.0.0.1", "-p", port, "-q", 1, "-v", "-t", topic, *options)
        self.lines = self._process.lines

    def topics(self):
        return [line.split(" ")[0].split("/", 3)[-1] for line in self._process.lines]

    def texts(self, topic):
        pairs = (line.partition(" ") for line in list(self._process.lines))
        return [payload for name, _, payload in pairs if name.split("/", 3)[3:] == [topic]]

    def messages(self, topic, **fields):
        return [message for message in map(json.loads, self.texts(topic)) if fields.items() <= message.items()]


class RtspServer:
    def __init__(self, started, folder, settings=""):
        self._started, self.port, self._folder = started, free_port(), folder
        self.url = f"rtsp://127.0.0.1:{self.port}/camera"
        others = "".join(f"{protocol}: false\n" for protocol in ("rtmp", "hls", "webrtc", "srt"))
        listening_on = f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n"
        (folder / "mediamtx.yml").write_text(f"{listening_on}{others}{settings}\npaths:\n  all_others:\n")
        self.start()

    def start(self):
        self.process = self._started("mediamtx", self._folder / "mediamtx.yml", cwd=self._folder)
        eventually(lambda: listening(self.port))

    def play(self, video, suffix="", *options, loop=False, wait=True):
        """At `url`, with `suffix` added to it."""
        published = lambda: sum("is publishing" in line for line in self.process.lines)  # noqa: E731
        before, source = published(), ["-re", "-stream_loop", -loop, "-i", video, "-c", "copy", *options]
        camera = self._started(
            "ffmpeg", "-v", "error", *source, "-f", "rtsp", "-rtsp_transport", "tcp", self.url + suffix
        )
        eventually(lambda: not wait or published() > before)
        return camera


class SmallDisk:
    """A real file system that can be filled, or made read-only."""

    def __init__(self, started, path):
        self.path = path
        path.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", path], capture_output=True).returncode:
            pytest.skip("a file system can't be mounted")
        started.callback(subprocess.run, ["umount", "--lazy", path])

    def fill(self):
        with (self.path / "filler").open("wb", 0) as file, suppress(OSError):
            while file.write(bytes(2**20)):
                pass

    def free(self):
        (self.path / "filler").unlink()

    def remount(self, mode):
        subprocess.run(["mount", "-o", f"remount,{mode}", self.path], check=True)


class Service:
    def __init__(self, started, folder, *args, port=None, mqtt_port=None, trust=None, command=COMMAND, **options):
        self.port, self.mqtt_port, self.trust = port or free_port(), mqtt_port or free_port(), trust
        self.url = f"{'https' if trust else 'http'}://127.0.0.1:{self.port}"
        places = ["--port", self.port, "--data-dir", folder / "data"]
        places += ["--mqtt-port", self.mqtt_port] * ("hub" not in args)
        self.process = started(*command, *args, *places, **options)
        eventually(lambda: "Page:" in self.log or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log

    @property
    def log(self):
        return "\n".join(self.process.lines)

    def get(self, path, **headers):
        return self.fetch(path, **headers).decode()

    def request(self, method, path, body=None, **headers):
        """The status and the decoded answer."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + path, data, {"Content-Type": "application/json"} | headers, method=method
        )
        try:
            response = urllib.request.urlopen(request, timeout=20, context=self.trust)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            text = response.read().decode("utf-8-sig", "replace")
        return response.status, json.loads(
            text
        ) if text and response.headers.get_content_type() == "application/json" else text

    def state(self):
        return eventually(lambda: (answer := self.request("GET", "/api/state"))[0] == 200 and answer[1])

    def alert(self, kind, within_s=20, **headers):
        def firing():
            status, state = self.request("GET", "/api/state", **headers)
            return status == 200 and [
                each for each in state["alerts"] if (each["kind"], each["state"]) == (kind, "firing")
            ]

        return eventually(firing, within_s)[0]

    def fetch(self, path, **headers):
        with urllib.request.urlopen(urllib.request.Request(self.url + path, headers=headers), timeout=5) as response:
            return response.read()
