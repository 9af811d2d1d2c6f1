"""NWPU-Crowd's submission files: `id count`, or `id N` and N pairs of whole pixels."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from crowdbaro.config.rows import numbered_rows
from crowdbaro.core.arrays import Array
from crowdbaro.core.errors import InputError
from crowdbaro.models.counting import density_map, in_parallel
from crowdbaro.models.heads import head_points
from crowdbaro.models.model import DensityModel
from crowdbaro.training.data.datasets import Sample
from crowdbaro.training.scoring.metrics import SIZE_CLASSES, Figures, Localisation, counting_errors

Entries = Mapping[int, tuple[float, Array | None]]  # each picture's count, and its rows if the file has any


def write_submission(
    model: DensityModel, samples: Sequence[Sample], out: Path, done: Callable[[int], None] = lambda _: None
) -> None:
    """Write counts.txt and points.txt. `done` is told how many pictures are finished."""

    def lines(sample: Sample) -> tuple[str, str]:
        people = density_map(model, picture := sample.read())
        name, points = sample.picture.stem, head_points(people, picture.shape[1::-1]).astype(int)
        return f"{name} {people.sum():.4f}\n", " ".join(map(str, [name, len(points), *points.ravel()])) + "\n"

    out.mkdir(parents=True, exist_ok=True)
    finished = []
    for pair in in_parallel(lines, samples):
        finished.append(pair)
        done(len(finished))
    for name, column in zip(("counts.txt", "points.txt"), zip(*finished, strict=True), strict=True):
        (out / name).write_text("".join(column), "utf-8", newline="\n")


def score(predictions: Path, labels: Path) -> Figures:
    """Score a submission against a file like val_gt_loc.txt: `id N`, then N times `x y σ_small σ_large class`."""
    predicted, truth = _read(predictions, 2), _read(labels, 5)
    for absent, cause in (
        (truth.keys() - predicted, "has no line for"),
        (predicted.keys() - truth, f"has a line that {labels} lacks, for"),
    ):
        if absent:
            raise InputError(
                f"{predictions}: it {cause} picture {min(absent)}" + f" and {len(absent) - 1} more" * (len(absent) > 1)
            )
    figures = counting_errors([predicted[each][0] for each in truth], [count for count, _ in truth.values()])
    localisation = Localisation()
    for picture_id, (_, heads) in truth.items():
        if heads is None or (points := predicted[picture_id][1]) is None:
            return figures
        if not np.isin(heads[:, 4], range(SIZE_CLASSES)).all():
            raise InputError(f"{labels}: picture {picture_id}: a size class is not 0 to {SIZE_CLASSES - 1}")
        localisation.add(points, heads[:, :2], heads[:, 2:])
    return figures | localisation.figures()


def _read(path: Path, width: int) -> Entries:
    lines = list(numbered_rows(path))
    has_rows = any(len(values) > 2 for _, values in lines)
    entries: dict[int, tuple[float, Array | None]] = {}
    for number, values in lines:
        place = f"{path}: line {number}"
        if len(values) < 2 or values[0] % 1 or values[1] < 0:
            raise InputError(f"{place}: expected a picture's id and a count of 0 or more")
        if (picture_id := int(values[0])) in entries:
            raise InputError(f"{place}: picture {picture_id} has a line already")
        if has_rows and (values[1] % 1 or len(values) - 2 != values[1] * width):
            raise InputError(
                f"{place}: {values[1]:g} heads take {values[1] * width:g} numbers, and it has {len(values) - 2}"
            )
        entries[picture_id] = float(values[1]), values[2:].reshape(-1, width) if has_rows else None
    if not entries:
        raise InputError(f"{path}: it has no line that starts with a picture's id")
    return entries
