"""From an alert to each kind of receiver, beside one that hangs; and what Python adds to a count.

python -m benchmarks.delivery
"""

import json
import os
import statistics
import tempfile
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from timeit import repeat

import cv2
import requests
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from crowdbaro import api
from tests.support.clips import stage_camera, stage_site, surge_clip
from tests.support.programs import Mosquitto, Programs, eventually, free_port
from tests.support.receiver import WebReceiver

DRILLS = 30


def main() -> None:
    os.environ["SECRET"], arrived, delays_s = "sixteen bytes or more", defaultdict(SimpleQueue), defaultdict(list)
    with tempfile.TemporaryDirectory() as name, Programs(quiet=True) as started:
        broker, folder = Mosquitto(started, Path(name)).start(), Path(name)

        def noting(way: str) -> WebReceiver:
            return WebReceiver(started, lambda _: arrived[way].put(time.time()) or 200)

        keys = f"""
            mqtt = {{ url = "{broker.url}", acknowledgers = ["radio"] }}
            [receivers]
            hanging.cap = "http://{WebReceiver(started, lambda _: None).address}"
            cap = {{ cap = "http://{noting("CAP").address}", kinds = ["drill"] }}
            phones = {{ apprise = "json://{noting("Apprise").address}", kinds = ["drill"] }}
            hook = {{ webhook = "http://{noting("Webhook").address}", password_env = "SECRET", kinds = ["drill"] }}
        """
        site, port = stage_site(folder, surge_clip(folder / "clip.mp4", 5), keys), free_port()
        client, replies = Client(CallbackAPIVersion.VERSION2), SimpleQueue()
        client.message_callback_add("+/+/+/zones/+/alerts/drill", lambda *_: arrived["MQTT"].put(time.time()))
        client.message_callback_add("+/+/+/acknowledge/radio/reply", lambda *_: replies.put(time.time()))
        client.connect("127.0.0.1", broker.port)
        client.subscribe("crowdbaro/#", 1)
        client.loop_start()
        sinks = {"own": lambda event: event.drill and arrived["Python sink"].put(time.time())}
        with api.watch(site, sinks, data_dir=folder, port=port, loop=True) as updates:
            eventually(lambda: next(updates).broker_connected)
            for _ in range(DRILLS):
                posted = requests.post(f"http://127.0.0.1:{port}/api/drills", json={"seconds": 0.5}, timeout=5).json()
                eventually(lambda: len(arrived) == 5)
                for way, times in arrived.items():
                    delays_s[way].append(times.get() - datetime.fromisoformat(posted["time"]).timestamp())
                asked_s = time.time()
                client.publish("crowdbaro/v1/test/acknowledge/radio", json.dumps({"alert": posted["id"]}))
                delays_s["An acknowledgement over MQTT, and its reply"].append(replies.get() - asked_s)
                time.sleep(1)
                for times in arrived.values():
                    while not times.empty():
                        times.get()
    for way, each in delays_s.items():
        print(f"{way:46}{1000 * statistics.median(each):5.0f} ms, at most {1000 * max(each):.0f}")

    model, picture = api.load_model(), cv2.resize(stage_camera().picture(0), (1024, 768))
    bare_s, whole_s = (
        min(repeat(work, number=5)) for work in (lambda: model(picture), lambda: api.count(picture, model))
    )
    print(f"api.count takes {whole_s / bare_s:.2f} of the engine's own time")


if __name__ == "__main__":
    main()
