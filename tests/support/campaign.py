"""A live site of real parts, random faults done to it, and what must hold afterwards."""

import json
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from crowdbaro.config.site import Site
from crowdbaro.store.event_log import read_events, verify
from tests.support.clips import stage_camera, stage_site, write_video
from tests.support.programs import Mosquitto, RtspServer, Service, SmallDisk, eventually
from tests.support.sites import side_by_side

NULL_S, BLIND_S, BACK_S = 3.0, 5.0, 10.0  # after a camera is lost, and after it is back


@dataclass
class Outage:
    cameras: list
    start_s: float
    end_s: float = np.inf


class LiveSite:
    def __init__(self, started, folder, video, cameras, ingest):
        self._started, self._folder, self._video, self.cameras = started, folder, video, list(range(cameras))
        self._dark = write_video(folder / "dark.mp4", [stage_camera().picture(0) // 20] * 20, np.arange(20) / 10)
        # A subscriber with a session, on a broker that keeps it, loses nothing on its side.
        self._keeping = f"allow_anonymous true\npersistence true\npersistence_location {folder}/\n"
        self._keeping += "autosave_on_changes true\nautosave_interval 1\nmax_queued_messages 0"
        self.broker, self.server = Mosquitto(started, folder).start(self._keeping), RtspServer(started, folder)
        self.disk, self.events, self.readings = SmallDisk(started, folder / "disk"), [], []
        self._subscribe()
        sources = [f"{self.server.url}{camera}" for camera in self.cameras]
        self._text = side_by_side(
            [Site.load(stage_site(folder, "unused"))], sources, ingest=ingest, mqtt={"url": self.broker.url}
        )
        (folder / "site.toml").write_text(self._text)
        self._playing = {camera: self.server.play(video, str(camera), loop=True) for camera in self.cameras}
        self.outages, self.downtimes = [], []
        self._start_service()

    def faults(self):
        """For each part, what can be done to it. The disk shares the service's: alerts can't outlive both at once."""
        of_cameras = (self._camera_killed, self._camera_frozen, self._camera_dark)
        return {
            **{camera: [partial(fault, camera) for fault in of_cameras] for camera in self.cameras},
            "broker": [self._broker_killed, self._broker_frozen],
            "service": [self._service_killed, self._service_frozen, self._disk_full, self._site_file_edited],
            "server": [self._server_frozen],
        }

    def wrongs(self):
        """Call it once all is mended."""
        eventually(
            lambda: (
                not self.service.state()["undelivered"]
                and all(each["count"] for each in self.service.state()["readings"])
            ),
            60,
        )
        stored = read_events(self.disk.path / "data")
        assert verify(self.disk.path / "data").last >= len(stored)
        time.sleep(3)
        first = list({event["sequence"]: event for event in self.events}.values())[: len(stored)]
        if [(each["sequence"], each["id"], each["text"]) for each in first] != [
            (each.sequence, each.id, each.text) for each in stored
        ]:
            yield f"of {len(stored)} events, some were lost or came out of order"
        for outage in self.outages:
            for camera in outage.cameras:
                yield from self._wrongs_in(outage, camera, stored)

    def _wrongs_in(self, outage, camera, stored):
        zone, start_s, end_s = f"z{camera}", outage.start_s, outage.end_s
        readings = [(t_s, count) for name, t_s, count in self.readings if name == zone]
        if seen := [t_s for t_s, count in readings if count is not None and start_s + NULL_S < t_s < end_s]:
            yield f"{zone} had a reading {seen[-1] - start_s:.1f} s into an outage of the cameras {outage.cameras}"
        own = [(event.time.timestamp(), event) for event in stored if event.zone == zone]
        if any(event.change == "resolved" for t_s, event in own if start_s + NULL_S < t_s < end_s):
            yield f"an alert of {zone} resolved while it was blind, from {start_s:.1f}"
        blind = [event.state for t_s, event in own if event.kind == "blind" and t_s <= start_s + BLIND_S]
        if (
            end_s > start_s + BLIND_S
            and _clear(self.downtimes, start_s - 3, start_s + BLIND_S)
            and blind[-1:] != ["firing"]
        ):
            yield f"{zone} had no blind alert {BLIND_S} s after {start_s:.1f}"
        others = self.downtimes + [each for each in self.outages if each is not outage and camera in each.cameras]
        late = [count for t_s, count in readings if end_s + BACK_S < t_s < end_s + BACK_S + 1]
        if _clear(others, end_s - 3, end_s + BACK_S + 1) and None in late:
            yield f"{zone} wasn't measured {BACK_S} s after {end_s:.1f}"

    def _subscribe(self):
        def heard(_client, _data, message):
            body = json.loads(message.payload)
            if message.topic.endswith("/events"):
                self.events.append(body)
            else:
                self.readings.append((body["zone"], datetime.fromisoformat(body["time"]).timestamp(), body["count"]))

        client = Client(CallbackAPIVersion.VERSION2, "witness", clean_session=False)
        client.on_message = heard
        client.on_connect = lambda *_: client.subscribe(
            [("crowdbaro/v1/+/events", 1), ("crowdbaro/v1/+/zones/+/reading", 0)]
        )
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.broker.port)
        client.loop_start()
        self._started.callback(client.loop_stop)

    def _start_service(self):
        self.service = Service(self._started, self.disk.path, "run", self._folder / "site.toml")

    @contextmanager
    def _noted(self, where, cameras=()):
        where.append(outage := Outage(list(cameras), time.time()))
        yield
        outage.end_s = time.time()

    def _replaced(self, camera, video, seconds):
        self._playing[camera].kill()
        with self._noted(self.outages, [camera]):
            stand_in = video and self.server.play(video, str(camera), loop=True, wait=False)
            time.sleep(seconds)
            if stand_in:
                stand_in.kill()
        self._playing[camera] = self.server.play(self._video, str(camera), loop=True, wait=False)

    def _camera_killed(self, camera, seconds):
        self._replaced(camera, None, seconds)

    def _camera_dark(self, camera, seconds):
        self._replaced(camera, self._dark, seconds)

    def _camera_frozen(self, camera, seconds):
        self._playing[camera].send_signal(signal.SIGSTOP)
        with self._noted(self.outages, [camera]):
            time.sleep(seconds)
        self._playing[camera].kill()
        self._playing[camera] = self.server.play(self._video, str(camera), loop=True, wait=False)

    def _server_frozen(self, seconds):
        with self._noted(self.outages, self.cameras):
            _freeze(self.server.process, seconds)

    def _broker_killed(self, seconds):
        self.broker.kill()
        time.sleep(seconds)
        self.broker.start(self._keeping)

    def _broker_frozen(self, seconds):
        _freeze(self.broker.process, seconds)

    def _service_killed(self, seconds):
        with self._noted(self.downtimes):
            self.service.process.kill()
            time.sleep(seconds / 3)
            self._start_service()

    def _service_frozen(self, seconds):
        with self._noted(self.downtimes):
            _freeze(self.service.process, seconds / 2)

    def _disk_full(self, seconds):
        self.disk.fill()
        time.sleep(seconds)
        self.disk.free()
        time.sleep(1)

    def _site_file_edited(self, seconds):
        with self._noted(self.downtimes):
            self._text += "\n# edited"
            for text in (self._text + "\n[broken", self._text):
                (self._folder / "site.toml").write_text(text)
                time.sleep(max(3, seconds / 2))


def campaign(site, faults, seed, every_s=2.5):
    """Faults of different parts overlap. Gives how many there were of each kind."""
    rng, busy, done, kinds = np.random.default_rng(seed), {}, Counter(), site.faults()
    eventually(lambda: all(each["count"] for each in site.service.state()["readings"]))
    weights = np.array([{"server": 0.25, "service": 0.8}.get(part, 1) for part in kinds])
    with ThreadPoolExecutor(len(kinds)) as pool:
        for _ in range(faults):
            part = list(kinds)[rng.choice(len(kinds), p=weights / weights.sum())]
            fault = kinds[part][rng.integers(len(kinds[part]))]
            if part in busy:
                busy[part].result()
            busy[part] = pool.submit(fault, rng.uniform(1, 8))
            done[getattr(fault, "func", fault).__name__.strip("_").replace("_", " ")] += 1
            time.sleep(rng.uniform(0, 2 * every_s))
    for future in busy.values():
        future.result()
    return done


def _freeze(process, seconds):
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def _clear(outages, start_s, end_s):
    return all(each.end_s < start_s or each.start_s > end_s for each in outages)
