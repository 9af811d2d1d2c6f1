"""Labelled pictures on disk, in the layouts that they are downloaded in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowdbaro.config.rows import numbered_rows
from crowdbaro.core.arrays import Picture
from crowdbaro.core.errors import InputError
from crowdbaro.models.pictures import pictures_in, read_picture
from crowdbaro.training.data.labels import Labels, read_labels

LEVEL_ENDS = (0, 100, 500, 5000)  # NWPU's scene levels 0 to 3 end at these counts
LAYOUTS = "NWPU-Crowd (train.txt), ShanghaiTech (train_data/), UCF-QNRF (Train/), or pictures with jsons/ or CSV files"


@dataclass(frozen=True)
class Sample:
    picture: Path
    label_file: Path | None  # None where the labels are secret, or nobody is in the picture
    empty: bool = False
    upright: bool = False  # public sets were labelled on the stored pixels, whatever EXIF says
    luminance: int | None = None  # NWPU's class, where a list gives it
    level: int | None = None  # likewise

    @property
    def labelled(self) -> bool:
        return self.empty or self.label_file is not None

    def read(self) -> Picture:
        return read_picture(self.picture, self.upright)

    def labels(self) -> Labels:
        if self.label_file:
            return read_labels(self.label_file)
        if not self.empty:
            raise InputError(f"{self.picture}: it has no labels")
        return Labels(np.empty((0, 2)), np.empty((0, 4)))


@dataclass(frozen=True)
class Dataset:
    folder: Path
    layout: str
    splits: dict[str, list[Sample]]  # "train", and perhaps "val", "test" and "unlabelled"

    def split(self, name: str | None = None) -> list[Sample]:
        """Without a name, the labelled split that a model is scored on."""
        scorable = [
            each for each in ("test", "val", "train") if any(sample.labelled for sample in self.splits.get(each, []))
        ]
        if not self.splits.get(name := name or next(iter(scorable), "train")):
            raise InputError(f"{self.folder}: it has no pictures in a '{name}' split")
        return self.splits[name]


def scene_level(count: int) -> int:
    return int(np.searchsorted(LEVEL_ENDS, count))


def open_datasets(folder: Path) -> list[Dataset]:
    """The data set in a folder, or both parts of ShanghaiTech."""
    return [open_dataset(part) for part in sorted(folder.glob("part_[AB]*/")) or [folder]]


def open_dataset(folder: Path) -> Dataset:
    if lists := [path for name in ("train", "val", "test") if (path := folder / f"{name}.txt").is_file()]:
        return Dataset(folder, "NWPU-Crowd", {path.stem: _listed(path) for path in lists})
    if parts := [name for name in ("train", "test") if (folder / f"{name}_data").is_dir()]:
        return Dataset(folder, "ShanghaiTech", {name: _shanghaitech(folder / f"{name}_data") for name in parts})
    if any(folder.glob("T*/*_ann.mat")):
        parts = [name for name in ("Train", "Test") if (folder / name).is_dir()]
        return Dataset(folder, "UCF-QNRF", {name.lower(): _qnrf(folder / name) for name in parts})
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    samples = own_samples(folder)
    if not any(sample.labelled for sample in samples):
        raise InputError(f"{folder}: no labels there; expected {LAYOUTS}")
    splits = {
        "train": [each for each in samples if each.labelled],
        "unlabelled": [each for each in samples if not each.labelled],
    }
    return Dataset(folder, "own labels", {name: found for name, found in splits.items() if found})


def empty_scenes(folder: Path) -> Dataset:
    """A folder of pictures with nobody in them."""
    return Dataset(
        folder,
        "empty scenes",
        {"train": [Sample(path, None, empty=True, upright=True) for path in pictures_in(folder)]},
    )


def own_samples(folder: Path) -> list[Sample]:
    """A picture with no label file is one that nobody has labelled yet, and not an empty one."""
    samples: dict[str, Sample] = {}
    for path in pictures_in(folder / "images" if (folder / "images").is_dir() else folder):
        if path.stem in samples:
            raise InputError(f"{path}: it would share its label file with {samples[path.stem].picture}; rename one")
        places = own_label_file(folder, path), path.with_suffix(".json"), path.with_suffix(".csv")
        samples[path.stem] = Sample(path, next((place for place in places if place.is_file()), None), upright=True)
    return list(samples.values())


def own_label_file(folder: Path, picture: Path) -> Path:
    return folder / "jsons" / f"{picture.stem}.json"


def _shanghaitech(part: Path) -> list[Sample]:
    labels = part / "ground-truth" if (part / "ground-truth").is_dir() else part / "ground_truth"
    return [Sample(path, labels / f"GT_{path.stem}.mat") for path in pictures_in(part / "images")]


def _qnrf(part: Path) -> list[Sample]:
    return [Sample(path, path.with_name(f"{path.stem}_ann.mat")) for path in pictures_in(part)]


def _listed(path: Path) -> list[Sample]:
    folder, samples = path.parent, []
    for _, (number, *classes) in numbered_rows(path):
        name = f"{number:04.0f}"
        as_json, as_mat = folder / "jsons" / f"{name}.json", folder / "mats" / f"{name}.mat"
        label_file = as_mat if as_mat.is_file() and not as_json.is_file() else as_json
        luminance, level = map(int, classes[:2]) if len(classes) >= 2 else (None, None)
        secret = path.stem == "test" and not label_file.is_file()
        samples.append(
            Sample(folder / "images" / f"{name}.jpg", None if secret else label_file, luminance=luminance, level=level)
        )
    return samples
