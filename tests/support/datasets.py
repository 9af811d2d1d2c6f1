"""Miniature data sets of drawn crowds, in the published layouts."""

import json

import numpy as np
from PIL import Image
from scipy.io import savemat

from crowdbaro.sim.scenery import ground
from crowdbaro.sim.stills import drawn_crowd
from crowdbaro.training.data.datasets import scene_level

SIZE = (200, 136)
NWPU_IDS = {"train": [1, 2, 3, 3169], "val": [3098, 3110, 3111], "test": [3610, 5109]}
NOBODY = (3, 3111)


def scene(path, seed, size=SIZE, empty=False, **options):
    rng = np.random.default_rng([7, seed])
    picture, heads = (ground(rng, size), np.empty((0, 2))) if empty else drawn_crowd(rng, size)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, quality=92, **options)
    return heads


def nwpu(folder):
    """Picture 3110 has an EXIF rotation that its labels ignore, and 0002 is an early copy's, with no boxes."""
    turned = Image.Exif()
    turned[0x0112] = 6
    for part in ("jsons", "mats"):
        (folder / part).mkdir(parents=True)
    for split, ids in NWPU_IDS.items():
        lines = []
        for number in ids:
            name = f"{number:04}"
            heads = scene(
                folder / f"images/{name}.jpg", number, empty=number in NOBODY, exif=turned if number == 3110 else b""
            )
            lines.append(name if split == "test" else f"{name} {number % 4} {scene_level(len(heads))}")
            if split != "test":
                labels = {"img_id": f"{name}.jpg", "human_num": len(heads), "points": heads.tolist()}
                boxes = {} if number == 2 else {"boxes": np.hstack([heads - 6, heads + 6]).tolist()}
                (folder / f"jsons/{name}.json").write_text(json.dumps(labels | boxes))
                savemat(folder / f"mats/{name}.mat", {"annPoints": heads if len(heads) else np.empty((0, 0))})
        (folder / f"{split}.txt").write_text("\n".join(lines) + "\n")
    return folder


def shanghaitech(part, labels="ground_truth"):
    for split in ("train", "test"):
        (part / f"{split}_data" / labels).mkdir(parents=True)
        for number in (1, 2):
            heads = scene(part / f"{split}_data/images/IMG_{number}.jpg", number)
            info = np.empty((1, 1), object)
            info[0, 0] = {"location": heads, "number": len(heads)}
            savemat(part / f"{split}_data" / labels / f"GT_IMG_{number}.mat", {"image_info": info})
    return part


def qnrf(folder):
    for split in ("Train", "Test"):
        for number in (1, 2):
            savemat(
                folder / f"{split}/img_000{number}_ann.mat",
                {"annPoints": scene(folder / f"{split}/img_000{number}.jpg", number)},
            )
    return folder


def own(folder, pictures=2, size=SIZE):
    (folder / "jsons").mkdir(parents=True)
    for number in range(1, pictures + 1):
        heads = scene(folder / f"frame{number}.jpg", number, size)
        (folder / f"jsons/frame{number}.json").write_text(json.dumps({"points": heads.tolist()}))
    return folder
