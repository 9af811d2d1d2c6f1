"""What is missing or odd in a data set."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crowdbaro.core.errors import InputError
from crowdbaro.training.data.datasets import Dataset, Sample, scene_level

NWPU_SIZES = {"train": 3109, "val": 500, "test": 1500}
STRAYS = 0.1  # of a picture's heads


class Finding(NamedTuple):
    broken: bool  # training or scoring would stop at it; the rest are only odd
    kind: str
    detail: str


def check_splits(dataset: Dataset) -> Iterator[Finding]:
    uses = Counter(sample.picture for samples in dataset.splits.values() for sample in samples)
    for picture, times in uses.items():
        if times > 1:
            yield Finding(True, "listed more than once", str(picture))
    for sample in dataset.splits.get("unlabelled", []):
        yield Finding(False, "not labelled yet, and so left out", str(sample.picture))
    if dataset.layout == "NWPU-Crowd":
        for name, size in NWPU_SIZES.items():
            if (found := len(dataset.splits.get(name, []))) != size:
                yield Finding(
                    False, "a split of another size than the published one", f"{name} has {found}, not {size}"
                )
        for folder in dataset.folder.glob("images_part*/"):
            yield Finding(False, "a part of the download whose pictures belong in images/", str(folder))


def check_sample(sample: Sample) -> tuple[int, list[Finding]]:
    """How many heads it has, and its faults."""
    try:
        picture, labels = sample.read(), sample.labels() if sample.labelled else None
    except InputError as error:
        return 0, [Finding(True, "missing or unreadable", str(error))]
    if labels is None:
        return 0, []
    heads, size = labels.heads, np.array(picture.shape[1::-1])
    outside = ((heads < 0) | (heads > size)).any(axis=1).sum()
    many = outside > max(STRAYS * len(heads), 1)
    oddities = {
        "a few heads outside the picture, which training moves to its edge": outside and not many,
        "many heads outside the picture: is it turned or resized?": many,
        "heads labelled twice": len(heads) - len(np.unique(heads, axis=0)),
        "points that look like shares of the picture, not pixels": len(heads) > 1 and heads.max() <= 1,
        "human_num is not the number of points": labels.stated_count not in (None, len(heads)),
        "not one box for each point": labels.boxes is not None and labels.head_boxes is None,
        "the list's scene level doesn't fit the count": sample.level not in (None, scene_level(len(heads))),
    }
    return len(heads), [Finding(False, kind, str(sample.label_file)) for kind, found in oddities.items() if found]
