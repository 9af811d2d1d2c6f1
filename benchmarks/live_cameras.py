"""Cameras live over RTSP: the service's rate, delay, CPU and memory, and how soon its interfaces answer.

    python -m benchmarks.live_cameras SITE [--cameras 1 8] [--ingest pyav] [--screens 20]

SITE has one camera, whose source is a file. Each camera gets that file's stream and ground of its own. The cameras,
the RTSP server and the screens run on this machine too. A screen is the page's stream and its pictures, with no
browser. Delays are 99th percentiles. Needs the dev extra, mediamtx, ffmpeg and mosquitto_sub.
"""

import argparse
import json
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from itertools import cycle
from pathlib import Path
from threading import Event, Thread

import numpy as np
import psutil
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from crowdbaro.config.site import Site
from crowdbaro.pipeline.pyav_source import duration_s
from tests.support.programs import Programs, RtspServer, Service, Subscriber, eventually
from tests.support.sites import side_by_side

SETTLE_S = 6
PICTURE_EVERY_S = 0.13  # as the page asks


def listen(service: Service, updates: list[tuple[float, dict]] | None, done: Event) -> None:
    with suppress(ConnectionClosed), connect(f"ws://127.0.0.1:{service.port}/api/live", proxy=None) as stream:
        while not done.is_set():
            if (text := stream.recv()).startswith('{"update"') and updates is not None:
                updates.append((time.time(), json.loads(text)["update"]))


def look(service: Service, cameras: int, done: Event) -> None:
    for camera in cycle(range(min(cameras, 12))):
        if done.wait(max(PICTURE_EVERY_S, 1 / cameras)):
            return
        with suppress(OSError):
            service.fetch(f"/api/cameras/c{camera}/heat.jpg")


def measure(site: Site, cameras: int, ingest: str, screens: int) -> str:
    video, done, updates = site.source(*site.cameras), Event(), []
    with tempfile.TemporaryDirectory() as name, Programs(quiet=True) as started:
        folder, server = Path(name), RtspServer(started, Path(name))
        (folder / "site.toml").write_text(side_by_side([site], [server.url] * cameras, ingest=ingest))
        service = Service(started, folder, "run", folder / "site.toml")
        subscriber, process = (
            Subscriber(started, service.mqtt_port, "-F", "%t %U %p"),
            psutil.Process(service.process.pid),
        )
        started.callback(done.set)
        for index in range(max(1, screens)):
            Thread(target=listen, args=(service, None if index else updates, done), daemon=True).start()
            if screens:
                Thread(target=look, args=(service, cameras, done), daemon=True).start()
        server.play(video)
        playing_s = time.time()
        time.sleep(SETTLE_S)
        family = [process, *process.children()]
        first, cpu_s, start_s = len(updates), sum(sum(each.cpu_times()[:2]) for each in family), time.time()
        time.sleep(duration_s(video) - SETTLE_S - 2)
        cores = (sum(sum(each.cpu_times()[:2]) for each in family) - cpu_s) / (elapsed_s := time.time() - start_s)
        memory, seen = sum(each.memory_info().rss for each in family), updates[first:]
        heard = [text.split(" ", 1) for text in eventually(lambda: subscriber.texts("events"))]
    rang_s = {
        json.loads(text)["zone"]: float(at_s) - playing_s for at_s, text in heard[::-1] if '"kind":"pressure"' in text
    }
    frames = np.array([[each["frames"] for each in update["cameras"]] for _, update in seen])
    ages_s = [each["delay_s"] for _, update in seen for each in update["cameras"] if each["delay_s"] is not None]
    to_screen_s = [at_s - datetime.fromisoformat(update["time"]).timestamp() for at_s, update in seen]
    cells = [
        f"{cameras}, {ingest}" + f", {screens} screens" * bool(screens),
        f"{(frames[-1] - frames[0]).mean() / elapsed_s:.1f}",
        f"{1000 * np.percentile(ages_s, 99):.0f} ms",
        f"{1000 * np.percentile(to_screen_s, 99):.0f} ms",
        f"{len(rang_s)} at {np.median(list(rang_s.values())):.1f} s" if rang_s else "none",
        f"{cores:.2f}",
        f"{memory / 1e6:.0f} MB",
        str(sum("overloaded" in (each["problem"] or each["remark"] or "") for each in seen[-1][1]["cameras"])),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("site", type=Path)
    parser.add_argument("--cameras", type=int, nargs="+", default=[8])
    parser.add_argument("--ingest", default="auto")
    parser.add_argument("--screens", type=int, default=0)
    args = parser.parse_args()
    print("| Cameras | Frames a second | Frame to reading | Reading to stream | Rang | Cores | Memory | Slowed |")
    for cameras in args.cameras:
        print(measure(Site.load(args.site), cameras, args.ingest, args.screens), flush=True)


if __name__ == "__main__":
    main()
