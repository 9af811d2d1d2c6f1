"""The demo's site: a drawn crowd before a stage that packs, surges and eases once a minute, and a calm walkway."""

from collections.abc import Callable, Generator
from functools import lru_cache, partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from crowdbaro.calibration.camera import Camera
from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Picture, Points
from crowdbaro.core.frame import Frame, Gate, Planes
from crowdbaro.core.pressure import STEP_S
from crowdbaro.sim import scenery
from crowdbaro.sim.figures import OVERSAMPLE, Figures, spaced_points
from crowdbaro.sim.video import write_h264

CYCLE_S = 60
SURGE_S = (15, 32)
SIZE = (768, 432)
FILMED_SIZE = (1920, 1080)
STAGE = [(-1, -4), (11, -4), (11, 0), (-1, 0)]
AREAS = {"stage-front": ((0, 0), (10, 7)), "walkway": ((14, 1), (24, 6))}


class StageCrowd:
    """People who fidget, close up on the barrier at y = 0, and are then swept by waves."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rest = spaced_points(rng, np.array([0.3, 0.3]), np.array([9.8, 8]), density=2.9)
        self._fidget = rng.uniform(0, 2 * np.pi, self._rest.shape)
        self.figures = Figures.random(rng, len(self._rest), facing=np.pi, scatter=0.4)

    def __call__(self, t_s: float) -> Points:
        start_s, end_s = SURGE_S
        packing = np.interp(t_s % CYCLE_S, [start_s - 9, start_s, end_s, end_s + 12], [1, 0.63, 0.63, 1])
        surge = np.interp(t_s % CYCLE_S, [start_s, start_s + 2, end_s - 2, end_s], [0, 1, 1, 0])
        x, y = self._rest.T
        waves = np.column_stack(
            [np.sin(1.9 * t_s - 0.5 * x + 0.2 * y), np.sin(1.5 * t_s + 0.6 * y + 0.3 * x) * np.minimum(y / 2, 1)]
        )
        return np.asarray(self._rest * [1, packing] + 0.08 * surge * waves + 0.01 * np.sin(t_s + self._fidget))


class Walkers:
    def __init__(self, rng: np.random.Generator, people: int = 45) -> None:
        self._start = rng.uniform([0, 1.3], [20, 5.7], (people, 2))
        self._speed = rng.uniform(0.9, 1.4, people)
        self.figures = Figures.random(rng, people, facing=-np.pi / 2, scatter=0.1)

    def __call__(self, t_s: float) -> Points:
        return np.column_stack([9 + (self._start[:, 0] + self._speed * t_s) % 20, self._start[:, 1]])


class DrawnCamera:
    """A source of frames that gives away nothing but pixels."""

    def __init__(self, camera: Camera, figures: Figures, positions: Callable[[float], Points]) -> None:
        self.camera, self._figures, self.positions = camera, figures, positions
        self.gate = Gate()
        paving = scenery.clouds(np.random.default_rng(0), (SIZE[0] * OVERSAMPLE, SIZE[1] * OVERSAMPLE), 0.9)
        self._backdrop = ((118 + 9 * paving[..., None]) * [1, 0.98, 0.94]).astype(np.uint8)

    def picture(self, t_s: float) -> Picture:
        return self._figures.draw(self._backdrop, self.camera, self.positions(t_s))

    def frames(self) -> Generator[Frame, None, None]:
        for t_s in count(0, STEP_S):
            yield Frame(t_s, SIZE, partial(lambda then_s: planes_of(self.picture(then_s)), t_s))


def planes_of(picture: Picture) -> Planes:
    packed, (height, width) = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), picture.shape[:2]
    u, v = packed[height:].reshape(2, height // 2, width // 2)
    return packed[:height], u, v


def demo_site() -> tuple[Site, dict[str, DrawnCamera]]:
    rng = np.random.default_rng(2027)
    crowd, walkers = StageCrowd(rng), Walkers(rng)
    cameras = {
        "stage": DrawnCamera(Camera.looking((5, -6.5, 10), 0, 41, 60, SIZE), crowd.figures, crowd),
        "gantry": DrawnCamera(Camera.looking((19, -6.5, 9), 0, 37, 60, SIZE), walkers.figures, walkers),
    }
    polygons = {name: [(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for name, ((x0, y0), (x1, y1)) in AREAS.items()}
    configs = {}
    for (name, drawn), corners in zip(cameras.items(), polygons.values(), strict=True):
        pixels = drawn.camera.project(np.pad(corners, ((0, 0), (0, 1)))).tolist()
        points = [{"pixel": pixel, "world": world} for pixel, world in zip(pixels, corners, strict=True)]
        configs[name] = {"source": f"simulated://{name}", "image_size": SIZE, "points": points}
    zones: dict[str, dict[str, object]] = {name: {"polygon": corners} for name, corners in polygons.items()}
    zones["stage-front"] |= {"faces": "stage", "instruction": "Stop the show, and open the side gates"}
    zones["walkway"] |= {"alerts": {"density": {"warning": 2, "critical": 3}}, "instruction": "Hold people at the gate"}
    extras = {"targets": {"stage": (5, -2)}, "lines": {"gate": {"ends": [(19, 6), (19, 1)]}}, "walls": [STAGE]}
    return Site.model_validate({"name": "simulated-demo", "cameras": configs, "zones": zones, **extras}), cameras


def filmed_site(video: Path, seconds: float) -> Site:
    """The stage's surge as a 1080p25 file, and a site for it."""
    site, cameras = demo_site()
    drawn = lru_cache(1)(lambda step: cv2.resize(cameras["stage"].picture(SURGE_S[0] + step * STEP_S), FILMED_SIZE))
    grain = np.random.default_rng(0).integers(0, 7, (FILMED_SIZE[1] + 25, FILMED_SIZE[0], 3), np.uint8)
    frames = range(round(seconds * 25) + 1)
    write_h264(
        video, ((each / 25, cv2.add(drawn(each // 5), grain[each * 7 % 25 :][: FILMED_SIZE[1]])) for each in frames)
    )
    stage = site.cameras["stage"]
    points = [
        {"pixel": np.multiply(each.pixel, FILMED_SIZE[0] / SIZE[0]).tolist(), "world": each.world}
        for each in stage.points
    ]
    camera = {"source": str(video), "image_size": FILMED_SIZE, "points": points}
    zone = {"polygon": site.zones["stage-front"].polygon}
    return Site.model_validate({"name": "simulated", "cameras": {"stage": camera}, "zones": {"front": zone}})
