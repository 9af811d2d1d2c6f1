"""Labelled pictures on disk, in the layouts that they are downloaded in."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from crowdbaro.core.arrays import Points
from crowdbaro.core.errors import InputError
from crowdbaro.models.pictures import pictures_in

Split = Literal["train", "test"]


@dataclass(frozen=True)
class Sample:
    picture: Path
    labels: Path | None  # None: nobody is in the picture

    def heads(self) -> Points:
        """(x, y) of each labelled head, in pixels."""
        if self.labels is None:
            return np.empty((0, 2))
        try:
            if self.labels.suffix == ".json":
                points = json.loads(self.labels.read_bytes())["points"]
            else:
                points = loadmat(self.labels)["image_info"][0, 0][0, 0][0]
            return np.array(points, float).reshape(len(points), 2)
        except FileNotFoundError:
            raise InputError(f"{self.picture}: its labels, {self.labels}, are missing") from None
        except (OSError, ValueError, LookupError, TypeError, MatReadError) as error:
            raise InputError(f"{self.labels}: no list of head points in it ({error})") from None


def labelled_samples(folder: Path, split: Split) -> list[Sample]:
    """A part of ShanghaiTech, or a folder with images/ and jsons/, which is all one split."""
    if (part := folder / f"{split}_data").is_dir():
        labels = part / "ground_truth" if (part / "ground_truth").is_dir() else part / "ground-truth"
        return [Sample(path, labels / f"GT_{path.stem}.mat") for path in pictures_in(part / "images")]
    if (folder / "jsons").is_dir():
        return [Sample(path, folder / "jsons" / f"{path.stem}.json") for path in pictures_in(folder / "images")]
    raise InputError(f"{folder}: not a data set; expected {split}_data/ (ShanghaiTech), or images/ and jsons/")


def empty_samples(folder: Path) -> list[Sample]:
    return [Sample(path, None) for path in pictures_in(folder)]
