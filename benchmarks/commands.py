"""Wall time and peak memory of what users wait for, on small and large inputs that are made here.

    python -m benchmarks.commands DATASET [WORD...]

DATASET is a part of ShanghaiTech. With words, only the rows that hold one of them are run.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tomlkit

from crowdbaro.config.site import Site
from crowdbaro.core.field import Overlap
from crowdbaro.messages.types import EventMessage
from crowdbaro.models.pictures import pictures_in, read_picture
from crowdbaro.store.event_log import EventLog
from crowdbaro.store.history import COLUMNS, About, HistoryWriter
from tests.support.clips import stage_site, surge_clip
from tests.support.programs import COMMAND, Programs, Service, eventually

FPS = 10
Arguments = list[object]


def tiled_site(side_m: float, columns: int, rows: int) -> dict[str, object]:
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    tiles = {f"z{x}-{y}": (corners + [x, y]) * side_m / [columns, rows] for x in range(columns) for y in range(rows)}
    return {"name": "square", "zones": {name: {"polygon": tile.tolist()} for name, tile in tiles.items()}}


def trajectories(people: int, seconds: int, side_m: float, columns: int = 1, rows: int = 1) -> Arguments:
    rng, frames = np.random.default_rng(0), np.arange(seconds * FPS)
    with Path("people.txt").open("w") as file:
        print(f"# framerate: {FPS}\n# id frame x/m y/m", file=file)
        for person in range(people):
            x, y = (rng.uniform(0, side_m, (2, 1)) + 0.1 * np.sin(frames / FPS + rng.uniform(0, 6, (2, 1)))).tolist()
            file.writelines(
                f"{person} {frame} {u:.3f} {v:.3f}\n" for frame, (u, v) in enumerate(zip(x, y, strict=True))
            )
    Path("site.toml").write_text(tomlkit.dumps(tiled_site(side_m, columns, rows)))
    return ["analyze", "site.toml", "--out", "out", "--trajectories", "people.txt"]


def giant(tile: Path) -> Arguments:
    picture = read_picture(tile)
    cv2.imwrite(
        "giant.jpg", cv2.copyMakeBorder(picture, 0, 4028 - len(picture), 0, 19044 - picture.shape[1], cv2.BORDER_WRAP)
    )
    return ["count", "giant.jpg"]


def long_event(hours: int) -> Arguments:
    """100 zones of made-up readings, at five a second, and 2,000 events."""
    site, rng = Site.model_validate(tiled_site(40, 10, 10)), np.random.default_rng(0)
    ground, folder, start_s = site.ground(), Path("event"), 1_800_000_000
    field, tables = Overlap(ground, []).blend([]), rng.uniform(0, 1, (26, 100, len(COLUMNS))).round(1)
    with closing(EventLog(folder, site.name)) as log, closing(HistoryWriter(folder)) as history:
        history.begin(About(site, dict.fromkeys(site.zones, 1), "Made up", False, {}), ground.grid, start_s)
        for step in range(hours * 18_000):
            history.add(step / 5, tables[step % 26], field, eventful=False)
        for index, t_s in enumerate(np.linspace(0, hours * 3600, 2000).tolist()):
            alert = {"id": str(index // 2), "kind": "density", "zone": f"z{index // 2 % 10}-0", "level": "warning"}
            figures = {"value": 4.2, "threshold": 4, "where": None, "text": "Made up", "sequence": index + 1}
            when = {"t_s": t_s, "time": datetime.fromtimestamp(start_s + t_s, UTC)}
            log.append([EventMessage(**alert, **figures, **when, state=("firing", "resolved")[index % 2])])
    return ["report", "--data-dir", folder, "--out", "report.html"]


def timed(prepare: Callable[[], Arguments]) -> str:
    command, start_s = [*COMMAND, *map(str, prepare())], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[3:5]} failed")
    # A child starts with this process's own peak, so only a higher one says anything.
    grew = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{time.perf_counter() - start_s:7.2f} s" + f" {usage.ru_maxrss / 1000:.0f} MB" * grew


def first_reading() -> str:
    site = stage_site(Path.cwd(), surge_clip(Path("clip.mp4"), 5).absolute())
    with Programs(quiet=True) as started:
        start_s = time.perf_counter()
        service = Service(started, Path.cwd(), "run", site)
        eventually(lambda: (state := service.state())["readings"][0]["count"] and state["broker_connected"])
        return f"{time.perf_counter() - start_s:7.2f} s"


def loader(dataset: Path) -> str:
    from crowdbaro.config.toml import read_toml
    from crowdbaro.models.loading import load_model
    from crowdbaro.training.batches import Batches, split_source
    from crowdbaro.training.recipe import DataSource, Recipe

    cv2.setNumThreads(0)
    recipe = read_toml(Path(__file__).parents[1] / "models/csrnet-lite.toml", Recipe)
    batches = Batches(recipe, [split_source(DataSource(path=Path(), zoom=(0.5, 1.5)), dataset)], load_model().info, 0)
    start_s = time.perf_counter()
    for step in range(1000 // recipe.batch):
        batches[step]
    return f"{time.perf_counter() - start_s:7.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    pictures = pictures_in((dataset := args.dataset.resolve()) / "train_data/images")
    commands: dict[str, Callable[[], Arguments]] = {
        "--help": lambda: ["--help"],
        "count, one picture": lambda: ["count", pictures[0]],
        "count, 1,000 pictures": lambda: ["count", *(pictures * 1000)[:1000]],
        "count, 4028×19044": partial(giant, pictures[0]),
        "trajectories, 200 people for a minute": partial(trajectories, 200, 60, 7),
        "trajectories, 200 people for an hour": partial(trajectories, 200, 3600, 7),
        "trajectories, 20 s of a 160 m site with 20 zones": partial(trajectories, 1000, 20, 160, 5, 4),
        "trajectories, 20 s of a 500 m site with 200 zones": partial(trajectories, 10_000, 20, 500, 20, 10),
        "report, 12 hours of 100 zones": partial(long_event, 12),
        "evaluate, the test split": lambda: ["evaluate", dataset, "--out", "scores"],
    }
    rows = {label: partial(timed, prepare) for label, prepare in commands.items()}
    rows |= {"run, to the first reading": first_reading, "the training loader, 1,000 crops": partial(loader, dataset)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for label, row in rows.items():
            if not args.words or any(word in label for word in args.words):
                print(f"{label:52}{row()}", flush=True)


if __name__ == "__main__":
    main()
