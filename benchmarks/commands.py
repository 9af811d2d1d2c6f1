"""Wall time and peak memory of the commands, on small and large inputs that are made here.

    python benchmarks/commands.py PICTURES

PICTURES is a folder of photographs.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from crowdbaro.models.pictures import pictures_in, read_picture

SITE = 'name = "square"\n[zones.all]\npolygon = [[0, 0], [10, 0], [10, 5], [0, 5]]\n'
PEOPLE, FPS = 200, 10


def write_trajectories(path: Path, minutes: int) -> None:
    rng, frames = np.random.default_rng(0), np.arange(minutes * 60 * FPS)
    with path.open("w") as file:
        print(f"# framerate: {FPS}\n# id frame x/m y/m", file=file)
        for person in range(PEOPLE):
            x, y = rng.uniform(0, [10, 5])[:, None] + 0.1 * np.sin(frames / FPS + rng.uniform(0, 6, (2, 1)))
            file.writelines(
                f"{person} {frame} {u:.3f} {v:.3f}\n"
                for frame, u, v in zip(frames.tolist(), x.tolist(), y.tolist(), strict=True)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pictures", type=Path)
    pictures = pictures_in(parser.parse_args().pictures.resolve())
    with tempfile.TemporaryDirectory() as name:
        root, tile = Path(name), read_picture(pictures[0])
        cv2.imwrite(
            str(root / "giant.jpg"),
            cv2.copyMakeBorder(tile, 0, 4028 - len(tile), 0, 19044 - tile.shape[1], cv2.BORDER_WRAP),
        )
        (root / "site.toml").write_text(SITE)
        commands = {
            "--help": ["--help"],
            "count, one picture": ["count", pictures[0]],
            f"count, {len(pictures)} pictures": ["count", *pictures],
            "count, 4028×19044": ["count", "giant.jpg"],
        }
        for minutes in (1, 10):
            write_trajectories(root / f"{minutes}.txt", minutes)
            commands[f"analyze, {PEOPLE} people for {minutes} min"] = [
                "analyze",
                "site.toml",
                "--out",
                "out",
                "--trajectories",
                f"{minutes}.txt",
            ]
        for label, args in commands.items():
            start_s = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", "crowdbaro", *args],
                cwd=root,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"{label} failed")
            # A child starts with this process's own peak, so only a higher one says anything.
            grew = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"{label:36}{time.perf_counter() - start_s:7.2f} s", f"{usage.ru_maxrss / 1000:.0f} MB" * grew)


if __name__ == "__main__":
    main()
