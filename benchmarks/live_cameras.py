"""Several cameras live over RTSP: the service's rate, CPU and memory, and how soon its interfaces answer.

    python -m benchmarks.live_cameras SITE [--cameras 4] [--ingest pyav]

SITE has one camera, whose source is a file. Each camera gets that file's stream and ground of its own. The cameras and
the RTSP server run on this machine too. Needs the dev extra, mediamtx, ffmpeg and mosquitto_sub.
"""

import argparse
import json
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from crowdbaro.config.site import Site
from crowdbaro.pipeline.pyav_source import duration_s
from tests.support.programs import Programs, RtspServer, Service, Subscriber, eventually

APART_M = 40
SETTLE_S = 5


def copied_site(site: Site, url: str, cameras: int, ingest: str) -> str:
    (camera,), (zone,) = site.cameras.values(), site.zones.values()
    lines = [f'name = "benchmark"\ningest = "{ingest}"']
    for index in range(cameras):
        shift = index * APART_M
        points = (
            f"{{ pixel = {list(each.pixel)}, world = {[each.world[0] + shift, *each.world[1:]]} }}"
            for each in camera.points
        )
        lines += [
            f'[cameras.c{index}]\nsource = "{url}"',
            f"image_size = {list(camera.image_size)}\npoints = [{', '.join(points)}]",
            f"[zones.z{index}]\npolygon = {json.dumps([(x + shift, y) for x, y in zone.polygon])}",
        ]
    return "\n".join(lines)


def total(service: Service, name: str) -> float:
    families = text_string_to_metric_families(service.get("/metrics"))
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


def median_ms(service: Service, path: str) -> float:
    times_s = []
    for _ in range(10):
        start_s = time.perf_counter()
        service.fetch(path)
        times_s.append(time.perf_counter() - start_s)
    return 1000 * statistics.median(times_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("site", type=Path)
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--ingest", default="auto")
    args = parser.parse_args()
    site = Site.load(args.site)
    video = site.source(*site.cameras)
    with tempfile.TemporaryDirectory() as name, Programs(quiet=True) as started:
        folder, server = Path(name), RtspServer(started, Path(name))
        (folder / "site.toml").write_text(copied_site(site, server.url, args.cameras, args.ingest))
        service = Service(started, folder, "run", folder / "site.toml")
        subscriber, process = Subscriber(started, service.mqtt_port), psutil.Process(service.process.pid)
        server.play(video)
        time.sleep(SETTLE_S)
        frames, cpu_s, start_s = (
            total(service, "crowdbaro_camera_frames_total"),
            sum(process.cpu_times()),
            time.monotonic(),
        )
        memory, delays_ms = 0, []
        while (elapsed_s := time.monotonic() - start_s) < duration_s(video) - SETTLE_S - 2:
            seen = len(subscriber.texts("zones/z0/reading"))
            (text, *_) = eventually(lambda seen=seen: subscriber.texts("zones/z0/reading")[seen:], every_s=0.005)
            delays_ms.append(
                1000 * (datetime.now(UTC) - datetime.fromisoformat(json.loads(text)["time"])).total_seconds()
            )
            memory = max(memory, process.memory_info().rss)
        rate = (total(service, "crowdbaro_camera_frames_total") - frames) / elapsed_s / args.cameras
        print(next(line for line in service.process.lines if "Site" in line))
        print(f"analysed frames a second for each camera: {rate:.2f}")
        print(f"dropped frames: {total(service, 'crowdbaro_camera_dropped_frames_total'):.0f}")
        print(f"cores: {(sum(process.cpu_times()) - cpu_s) / elapsed_s:.2f}; peak memory: {memory / 1e6:.0f} MB")
        print(f"zones that rang: {len({each['zone'] for each in subscriber.messages('events', kind='pressure')})}")
        print(f"a reading's way to mosquitto_sub: {statistics.median(delays_ms):.0f} ms")
        for path in ("/healthz", "/metrics", "/api/cameras/c0/heat.jpg"):
            print(f"{path}: {median_ms(service, path):.1f} ms")


if __name__ == "__main__":
    main()
