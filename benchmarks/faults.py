"""Random faults, or a long soak, on a live site of real parts: Mosquitto, mediamtx, ffmpeg and a small file system.

    python -m benchmarks.faults campaign [--faults 200] [--seed 0] [--ingest pyav]
    python -m benchmarks.faults soak [--minutes 60] [--ingest pyav]

The crowd is drawn. In the soak, one of the eight cameras is lost and comes back every 20 s. Both need root, to mount.
"""

import argparse
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import psutil

from tests.support.campaign import LiveSite, campaign
from tests.support.clips import surge_clip
from tests.support.programs import Programs

SAMPLES = 12
LOSS_EVERY_S = 20


def soak(site: LiveSite, minutes: float) -> None:
    process, start_s = psutil.Process(site.service.process.pid), time.monotonic()
    faults = cycle(each[kind] for kind in range(3) for camera, each in site.faults().items() if camera in site.cameras)
    for sample in range(1, SAMPLES + 1):
        while time.monotonic() - start_s < minutes * 60 * sample / SAMPLES:
            next(faults)(6)
            time.sleep(LOSS_EVERY_S - 6)
        held = f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_threads()} threads, {process.num_fds()} handles"
        print(f"{(time.monotonic() - start_s) / 60:3.0f} min: {held}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=["campaign", "soak"])
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--ingest", default="auto")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Programs(quiet=True) as started:
        video = surge_clip(Path(name, "surge.mp4"), seconds=60)
        site = LiveSite(started, Path(name), video, 8 if args.trial == "soak" else 5, args.ingest)
        if args.trial == "soak":
            soak(site, args.minutes)
        else:
            print(dict(campaign(site, args.faults, args.seed, every_s=2)))
        wrongs = list(site.wrongs())
        events = len({event["sequence"] for event in site.events})
    print(*wrongs, f"{len(site.outages)} camera outages, {events} events, {len(wrongs)} wrongs", sep="\n")
    sys.exit(bool(wrongs))


if __name__ == "__main__":
    main()
