"""CPU time of `crowdbaro analyze`, start-up included, beside bare decoding of the same files by PyAV on one thread.

    python -m benchmarks.camera_cost SITE... [--cameras 1 6] [--ingest gstreamer]

Each SITE has one camera, whose source is a file, and one zone. The cameras take them in turn, on ground of their own.
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import av

from crowdbaro.config.site import Site
from tests.support.programs import crowdbaro
from tests.support.sites import side_by_side


def decoding_s(video: str) -> float:
    start_s = time.process_time()
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass
    return time.process_time() - start_s


def children_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sites", type=Path, nargs="+")
    parser.add_argument("--cameras", type=int, nargs="+", default=[6])
    parser.add_argument("--ingest", default="auto")
    args = parser.parse_args()
    sites = list(map(Site.load, args.sites))
    for count in args.cameras:
        videos = [site.source(*site.cameras) for site in (sites * count)[:count]]
        floor_s = sum(decoding_s(video) * videos.count(video) for video in set(videos))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "site.toml")).write_text(side_by_side(sites, videos, ingest=args.ingest))
            before_s = children_s()
            crowdbaro("analyze", path, "--out", folder).check_returncode()
            used_s = children_s() - before_s
            events = map(json.loads, Path(folder, "alerts.jsonl").read_text().splitlines())
        rang = len({event["zone"] for event in events if event["kind"] == "pressure"})
        print(
            f"{count} cameras: {used_s:.2f} s over {floor_s:.2f} s of decoding is {used_s / floor_s:.2f}; {rang} rang"
        )


if __name__ == "__main__":
    main()
