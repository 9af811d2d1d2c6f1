"""Score a model on a data set's pictures: counts, maps, head points, and spoilt copies."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from skimage.metrics import structural_similarity

from crowdbaro.core.arrays import Array, Picture, Points
from crowdbaro.models.counting import density_map, in_parallel
from crowdbaro.models.heads import head_points
from crowdbaro.models.model import DensityModel
from crowdbaro.training.data.datasets import Sample, scene_level
from crowdbaro.training.data.targets import whole_target
from crowdbaro.training.scoring.metrics import SIZE_CLASSES, Localisation, counting_errors

MAP_SIGMA_PX = (4, 4)  # the NWPU paper's kernel
BOXLESS_SIGMAS = (4, 8, SIZE_CLASSES)  # the matching radii, in pixels, for labels that have no boxes
SSIM_WINDOW = 7
SPOILERS: dict[str, Callable[[Picture], Picture]] = {
    "blurred": lambda picture: cv2.GaussianBlur(picture, (0, 0), 1.5),
    "dark": lambda picture: picture // 4,
}


@dataclass(frozen=True, eq=False)
class _Measured:
    row: dict[str, Any]
    points: Points
    heads: Points
    sigmas: Array


def evaluate(
    model: DensityModel, samples: Sequence[Sample], spoilt: bool = True, done: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """Figures that JSON can hold; docs/training.md defines them. `done` is called after each picture."""
    rows, localisation = [], Localisation()
    for measured in in_parallel(lambda sample: _measure(model, sample, spoilt), samples):
        rows.append(measured.row)
        localisation.add(measured.points, measured.heads, measured.sigmas)
        done()
    return {
        **_errors(rows),
        "by_level": _grouped(rows, "level"),
        "by_luminance": _grouped(rows, "luminance"),
        "maps": {name: _mean(row["map"][name] for row in rows) for name in rows[0]["map"]},
        "localisation": localisation.figures(),
        "spoilt": {name: _errors(rows, name) for name in SPOILERS if spoilt},
        "pictures": rows,
    }


def map_errors(people: Array, target: Array) -> dict[str, float | None]:
    """Cell by cell. The last three are None for a picture with nobody in it."""
    errors = abs(people - target)
    rmse, peak = float(np.sqrt((errors**2).mean())), float(target.max())
    comparable = peak > 0 and min(target.shape) >= SSIM_WINDOW
    return {
        "mae": float(errors.mean()),
        "rmse": rmse,
        "mnae": float(errors.sum() / target.sum()) if peak else None,
        "psnr": float(20 * np.log10(peak / rmse)) if peak and rmse else None,
        "ssim": float(structural_similarity(people, target, win_size=SSIM_WINDOW, data_range=peak))
        if comparable
        else None,
    }


def _measure(model: DensityModel, sample: Sample, spoilt: bool) -> _Measured:
    picture, labels = sample.read(), sample.labels()
    people, size, stride = density_map(model, picture), picture.shape[1::-1], model.info.stride
    seen_size = people.shape[1] * stride, people.shape[0] * stride
    target = whole_target(labels.heads * seen_size / size, seen_size, stride, MAP_SIGMA_PX)
    brightness = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).mean()
    row = {
        "image": str(sample.picture),
        "labelled": len(labels.heads),
        "count": float(people.sum()),
        "level": scene_level(len(labels.heads)),
        "luminance": int(brightness // 64) if sample.luminance is None else sample.luminance,
        "map": map_errors(people, target),
    } | {name: float(density_map(model, spoil(picture)).sum()) for name, spoil in SPOILERS.items() if spoilt}
    sigmas = labels.sigmas()
    return _Measured(
        row,
        head_points(people, size),
        labels.heads,
        np.tile(BOXLESS_SIGMAS, (len(labels.heads), 1)) if sigmas is None else sigmas,
    )


def _errors(rows: Sequence[dict[str, Any]], column: str = "count") -> dict[str, Any]:
    return counting_errors([row[column] for row in rows], [row["labelled"] for row in rows])


def _grouped(rows: Sequence[dict[str, Any]], column: str) -> dict[str, Any]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return {str(key): _errors(groups[key]) for key in sorted(groups)}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
