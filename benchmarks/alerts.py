"""Detection, delay, false alerts and pressure error, over every recording under the given folders and made-up crowds.

    python benchmarks/alerts.py FOLDER...

Recordings go through the `crowdbaro` command. Beside its site.toml, a recording's folder holds one of:

- truth.csv, with t_s, density_max and pressure_max, for a video whose true pressure is known;
- trajectories.txt.gz, of a run that must alert if the folder's name ends in "pushing", and otherwise must not;
- people.csv, with frame, head_u, head_v, x_m, y_m and in_zone, for a video at 10 frames a second of calm walkers.

A video with no site.toml beside it is taken to be from straight above, of people in orange caps.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import shapely

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array
from crowdbaro.pipeline.trajectories import analyse_trajectories
from crowdbaro.pipeline.trajectory_file import read_trajectories
from crowdbaro.sim import crowds

PEOPLE_FPS = 10
THRESHOLD = 0.02
CAP_M = 0.2  # across; it gives an overhead video its scale


@dataclass(frozen=True)
class Outcome:
    group: str
    name: str
    seconds: float
    danger_s: float | None  # from when on a pressure alert is right; None: never
    events: list[dict]
    note: str = ""
    ratio: float | None = None  # of measured to true pressure
    timed: bool = True  # whether `danger_s` is known well enough to give a delay

    @property
    def calm_s(self) -> float:
        return self.seconds if self.danger_s is None else self.danger_s

    def rang_s(self, kind: str = "pressure") -> list[float]:
        return list({event["id"]: event["t_s"] for event in self.events[::-1] if event["kind"] == kind}.values())[::-1]


def crowdbaro(*args: object, stdin: str = "") -> str:
    command = [sys.executable, "-m", "crowdbaro", *map(str, args)]
    return subprocess.run(command, input=stdin, check=True, capture_output=True, text=True).stdout


def table(path: Path) -> Array:
    return np.genfromtxt(path, delimiter=",", names=True)


def analyze(folder: Path, *options: object) -> tuple[Array, list[dict]]:
    with tempfile.TemporaryDirectory() as out:
        crowdbaro("analyze", folder / "site.toml", "--out", out, *options)
        lines = Path(out, "alerts.jsonl").read_text().splitlines()
        return table(Path(out, "readings.csv")), list(map(json.loads, lines))


def walkers(folder: Path) -> Outcome:
    (readings, events), people = analyze(folder), table(folder / "people.csv")
    frames = np.rint(readings["t_s"] * PEOPLE_FPS).astype(int)
    truth = np.bincount(people["frame"].astype(int), people["in_zone"])[frames]
    pixels, site = "".join(f"{u},{v}\n" for u, v in people[["head_u", "head_v"]]), folder / "site.toml"
    printed = crowdbaro("locate", site, *Site.load(site).cameras, "--height", 1.7, stdin=pixels)
    x, y = np.loadtxt(printed.splitlines(), delimiter=",").T
    inside = np.sort(people[people["in_zone"] > 0], order=["id", "frame"])
    steps = np.diff(inside[::4][["id", "frame", "x_m", "y_m"]].tolist(), axis=0)
    steps = steps[(steps[:, 0] == 0) & (steps[:, 1] == 4)]
    speed = np.mean(np.hypot(*steps[:, 2:].T) / steps[:, 1]) * PEOPLE_FPS
    note = (
        f"count off by {abs(readings['count'] - truth).mean():.2f} of {truth.mean():.1f}; "
        f"heads by {np.median(np.hypot(x - people['x_m'], y - people['y_m'])):.2f} m; "
        f"speed {np.nanmean(readings['speed_m_s']):.2f} of {speed:.2f} m/s"
    )
    return Outcome("Real video, calm", folder.name, np.ptp(readings["t_s"]), None, events, note)


def clip(folder: Path) -> Outcome:
    (readings, events), truth = analyze(folder), table(folder / "truth.csv")
    crossing_s = next(iter(truth["t_s"][truth["pressure_max"] > THRESHOLD]), None)
    density, pressure = (
        np.nanmedian(readings[column][readings["t_s"] > (crossing_s or 2) + 4])
        / np.median(truth[column][truth["t_s"] > (crossing_s or 2) + 4])
        for column in ("density_max", "pressure_max")
    )
    note = f"density {density:.2f} and pressure {pressure:.2f} of the truth"
    ratio = pressure if crossing_s else None
    return Outcome("Real heads, made motion", folder.name, np.ptp(readings["t_s"]), crossing_s, events, note, ratio)


def run(folder: Path) -> Outcome:
    path, site = folder / "trajectories.txt.gz", Site.load(folder / "site.toml")
    readings, events = analyze(folder, "--trajectories", path)
    held = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(readings["turbulence_max"]), 16).min(axis=1).max()
    note = f"holds a turbulence of {held:.3f} for 3 s"
    if not site.walkable:
        (zone,) = site.zones.values()
        errors = abs(readings["pressure_max"] - defined_pressure(path, shapely.Polygon(zone.polygon), readings["t_s"]))
        note += f"; pressure is off its definition by {np.nanmean(errors):.5f}"
    danger_s = 0 if folder.name.endswith("pushing") else None
    return Outcome("Real trajectories", folder.name, np.ptp(readings["t_s"]), danger_s, events, note, timed=False)


def from_above(video: Path) -> str:
    """Its count against the caps in each frame. The caps' size stands in for a calibration."""
    counts, areas = [], []
    with av.open(str(video)) as container:
        for frame in container.decode(video=0):
            orange = cv2.inRange(
                cv2.cvtColor(frame.to_ndarray(format="rgb24"), cv2.COLOR_RGB2HSV), (4, 130, 170), (16, 255, 255)
            )
            blobs = cv2.connectedComponentsWithStats(
                cv2.morphologyEx(orange, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
            )[2]
            caps = blobs[1:, cv2.CC_STAT_AREA][blobs[1:, cv2.CC_STAT_AREA] > 50]
            counts.append((frame.time, len(caps)))
            areas.extend(caps)
    scale, (width, height) = 2 * np.sqrt(np.median(areas) / np.pi) / CAP_M, (frame.width, frame.height)
    corners = {(u, v): [u / scale, -v / scale] for u, v in ((0, 0), (width, 0), (width, height), (0, height))}
    points = ", ".join(f"{{ pixel = {list(pixel)}, world = [{x}, {y}, 1.7] }}" for pixel, (x, y) in corners.items())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.toml").write_text(
            f'name = "above"\n[zones.all]\npolygon = {np.array(list(corners.values())).tolist()}\n[cameras.above]\n'
            f"source = {json.dumps(str(video.absolute()))}\nimage_size = {[width, height]}\npoints = [{points}]\n"
        )
        readings, events = analyze(Path(folder))
    truth = np.interp(readings["t_s"], *(np.array(counts) - [counts[0][0], 0]).T)
    ratios = (readings["count"] / truth.clip(1))[truth >= 10]
    kinds = ", ".join(sorted({event["kind"] for event in events})) or "none"
    return (
        f"count {np.nanmean(ratios):.2f} of the caps, within 20% {np.mean(abs(ratios - 1) <= 0.2):.0%} of the time; "
        f"alerts: {kinds}"
    )


def simulated(seeds: int = 5) -> Iterator[Outcome]:
    for name, case in crowds.CASES.items():
        for seed in range(seeds):
            ticks = analyse_trajectories(crowds.site(), case.tracks(seed))[1]
            events, danger_s = [vars(event) for tick in ticks for event in tick.events], crowds.ONSET_S
            yield Outcome(
                "Simulated crowds", f"{name}, {seed}", crowds.SECONDS, danger_s if case.dangerous else None, events
            )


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


def summary(group: str, outcomes: list[Outcome]) -> str:
    dangerous = [each for each in outcomes if each.danger_s is not None]
    caught = [(each, min(after)) for each in dangerous if (after := [t for t in each.rang_s() if t >= each.calm_s])]
    delays = [t_s - each.calm_s for each, t_s in caught if each.timed]
    false = sum(t_s < each.calm_s or each.danger_s is None for each in outcomes for t_s in each.rang_s())
    hours = sum(each.calm_s for each in outcomes) / 3600
    errors = np.array([abs(each.ratio - 1) for each in outcomes if each.ratio is not None])
    cells = [
        f"{group} ({len(outcomes)})",
        f"{len(caught)} of {len(dangerous)}" if dangerous else "",
        f"{np.median(delays):.1f} s; at most {max(delays):.1f}" if delays else "",
        f"{false / hours:.1f} ({false} in {hours * 60:.0f} min)" if hours else "",
        str(sum(len(each.rang_s("blind")) for each in outcomes)),
        f"{np.median(errors):.0%}; {(errors <= 0.25).sum()} of {len(errors)} within 25%" if len(errors) else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="*")
    checks, outcomes = {"people.csv": walkers, "truth.csv": clip, "trajectories.txt.gz": run}, []
    for path in sorted(path for folder in parser.parse_args().folders for path in folder.rglob("*")):
        if path.name in checks:
            outcomes.append(outcome := checks[path.name](path.parent))
            rang = f"rang at {outcome.rang_s()[0]:.1f} s" if outcome.rang_s() else "quiet"
            print(f"{outcome.name:24}{rang:16}{outcome.note}", flush=True)
        elif path.suffix == ".mp4" and not path.with_name("site.toml").exists():
            print(f"{path.name:24}{from_above(path)}", flush=True)
    outcomes += simulated()
    print("\n| Data | Detected | Median delay | False alerts an hour | Blind alerts | Median pressure error |")
    print("|---" * 6 + "|")
    for group in dict.fromkeys(outcome.group for outcome in outcomes):
        print(summary(group, [outcome for outcome in outcomes if outcome.group == group]))


if __name__ == "__main__":
    main()
