"""How close the product comes to known answers. Every figure goes through the `crowdbaro` command.

    python benchmarks/accuracy.py pets FOLDER            site.toml, its video and people.csv
    python benchmarks/accuracy.py clips FOLDER...        site.toml, its video and truth.csv
    python benchmarks/accuracy.py trajectories FOLDER... site.toml and trajectories.txt.gz

people.csv has frame, id, head_u, head_v, x_m, y_m and in_zone. truth.csv has t_s, density_max and pressure_max.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import shapely

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array
from crowdbaro.pipeline.trajectory_file import read_trajectories

PETS_FPS = 10
THRESHOLD = 0.02


def crowdbaro(*args: object, stdin: str = "") -> str:
    command = [sys.executable, "-m", "crowdbaro", *map(str, args)]
    return subprocess.run(command, input=stdin, check=True, capture_output=True, text=True).stdout


def table(path: Path) -> Array:
    return np.genfromtxt(path, delimiter=",", names=True)


def analyze(folder: Path, *options: object) -> tuple[Array, list[dict]]:
    with tempfile.TemporaryDirectory() as out:
        crowdbaro("analyze", folder / "site.toml", "--out", out, *options)
        return table(Path(out, "readings.csv")), [
            json.loads(line) for line in Path(out, "alerts.jsonl").read_text().splitlines()
        ]


def first_pressure_alert(events: list[dict]) -> str:
    return next((f"at {event['t_s']:.1f} s" for event in events if event["kind"] == "pressure"), "none")


def pets(folder: Path) -> str:
    (readings, events), people = analyze(folder), table(folder / "people.csv")
    truth = np.bincount(people["frame"].astype(int), people["in_zone"])[np.rint(readings["t_s"] * PETS_FPS).astype(int)]
    pixels = "".join(f"{u},{v}\n" for u, v in people[["head_u", "head_v"]])
    printed = crowdbaro(
        "locate", folder / "site.toml", *Site.load(folder / "site.toml").cameras, "--height", 1.7, stdin=pixels
    )
    x, y = np.loadtxt(printed.splitlines(), delimiter=",").T
    return (
        f"count error {abs(readings['count'] - truth).mean():.2f} of {truth.mean():.1f} people; "
        f"{len(events)} alert events; "
        f"heads off by {np.median(np.hypot(x - people['x_m'], y - people['y_m'])):.2f} m at the median"
    )


def clips(folder: Path) -> str:
    (readings, events), truth = analyze(folder), table(folder / "truth.csv")
    crossing_s = truth["t_s"][(truth["pressure_max"] > THRESHOLD).argmax()]
    density, pressure = (
        np.nanmedian(readings[column][readings["t_s"] > crossing_s + 4])
        / np.median(truth[column][truth["t_s"] > crossing_s + 4])
        for column in ("density_max", "pressure_max")
    )
    return (
        f"density {density:.2f} and pressure {pressure:.2f} of the truth, which crosses at {crossing_s:.1f} s; "
        f"alert {first_pressure_alert(events)}"
    )


def trajectories(folder: Path) -> str:
    path, site = folder / "trajectories.txt.gz", Site.load(folder / "site.toml")
    readings, events = analyze(folder, "--trajectories", path)
    result = f"pressure alert {first_pressure_alert(events)}"
    if site.walkable:
        return result
    (zone,) = site.zones.values()
    exact = defined_pressure(path, shapely.Polygon(zone.polygon), readings["t_s"])
    known = np.isfinite(readings["pressure_max"])
    errors = abs(readings["pressure_max"] - exact)[known]
    return f"{result}; peak {exact[known].max():.4f}; off the definition by {errors.mean():.5f} on average"


def defined_pressure(path: Path, zone: shapely.Polygon, times_s: Array) -> Array:
    """`pressure_max` straight from its definition: every person weighed at every node, with no shortcut."""
    tracks, (west, south, east, north) = read_trajectories(path), zone.bounds
    nodes = np.mgrid[west : east + 0.01 : 0.5, south : north + 0.01 : 0.5].reshape(2, -1).T
    density, momentum = np.zeros((len(times_s), len(nodes))), np.zeros((len(times_s), len(nodes), 2))
    for person in np.unique(tracks.person):
        own_s, world = tracks.t_s[tracks.person == person], tracks.world[tracks.person == person]
        present = (times_s - 0.2 >= own_s[0]) & (times_s + 0.2 <= own_s[-1])
        path_at = [
            np.column_stack([np.interp(times_s[present] + lag_s, own_s, axis) for axis in world.T])
            for lag_s in (-0.2, 0, 0.2)
        ]
        weight = np.exp(-((path_at[1][:, None] - nodes) ** 2).sum(axis=-1)) / np.pi
        density[present] += weight
        momentum[present] += weight[..., None] * (path_at[2] - path_at[0])[:, None] / 0.4
    velocity, peaks = momentum / density[..., None].clip(1e-9), np.zeros(len(times_s))
    for end in range(25, len(times_s) + 1):
        window, dense = slice(end - 25, end), density[end - 25 : end].min(axis=0) >= 3
        peaks[end - 1] = (density[window].mean(axis=0) * velocity[window].var(axis=0).sum(axis=-1))[dense].max(
            initial=0
        )
    return peaks


def main() -> None:
    checks = {check.__name__: check for check in (pets, clips, trajectories)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    for folder in args.folders:
        print(f"{folder.name:16}{checks[args.check](folder)}", flush=True)


if __name__ == "__main__":
    main()
