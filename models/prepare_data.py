"""Make the data folder that the recipes here read. Needs Debian 12's `apt-get` and `dpkg`.

python models/prepare_data.py SHANGHAITECH OUT
"""

import argparse
import json
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crowdbaro.core.arrays import Picture, Points
from crowdbaro.models.pictures import pictures_in, read_picture, resized
from crowdbaro.sim.scenery import empty_scene, ground
from crowdbaro.sim.stills import crowd_from_above, drawn_crowd

WALLPAPER_PACKAGES = ("mate-backgrounds", "lomiri-wallpapers-16.04", "plasma-workspace-wallpapers")
TEXTURE_PACKAGE = "openarena-081-textures"
PLANT_PACKAGE = "trigger-rally-data"
TEXTURE_FOLDERS = (
    "acc_dm",
    "base_floor",
    "base_wall",
    "cosmo_block",
    "gothic_block",
    "gothic_floor",
    "organics",
    "stone",
    "terrain",
)
SKIPPED = ("Autumn", "screenshot", "images_dark", "/abstract/", "/desktop/")  # a painted child; copies; blanks
SIZE = (640, 480)
SCENES = 400


def save(picture: Picture, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])


@contextmanager
def unpacked(*packages: str) -> Iterator[Path]:
    """A temporary folder with these Debian packages' files."""
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["apt-get", "download", *packages], cwd=root, check=True)
        for package in Path(root).glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, root], check=True)
        yield Path(root)


def save_debian_pictures(out: Path) -> None:
    with unpacked(*WALLPAPER_PACKAGES, TEXTURE_PACKAGE, PLANT_PACKAGE) as root:
        for path in pictures_in(root / "usr/share/backgrounds") + pictures_in(root / "usr/share/wallpapers"):
            if not path.is_symlink() and not any(word in str(path) for word in SKIPPED):
                picture = read_picture(path)
                title = path.parents[2].name if path.parent.name == "images" else path.stem
                if picture.shape[1] > picture.shape[0]:
                    save(
                        resized(picture, (1024, 1024 * picture.shape[0] // picture.shape[1])),
                        out / "wallpapers" / f"{title}.jpg",
                    )
        with zipfile.ZipFile(next(root.rglob("*.pk3"))) as archive:
            archive.extractall(root / "textures")
        for path in pictures_in(root / "textures"):
            if path.parent.name.startswith(TEXTURE_FOLDERS) and min((tile := read_picture(path)).shape[:2]) >= 256:
                save(np.tile(tile, (3, 3, 1))[:640, :640], out / "textures" / f"{path.parent.name}-{path.stem}.jpg")
        with zipfile.ZipFile(next((root / "usr/share/games/trigger-rally").glob("*.zip"))) as archive:
            archive.extractall(root / "rally")
        save_woods(root / "rally/textures/veg", out)


def save_woods(cut_outs: Path, out: Path) -> None:
    plants = [Image.open(path).convert("RGBA") for path in sorted(cut_outs.glob("*.png")) if path.stat().st_size > 6e4]
    for index in range(SCENES // 4):
        rng = np.random.default_rng([2, index])
        canvas, largest = Image.fromarray(ground(rng, SIZE)), rng.uniform(80, 700)
        kinds = rng.choice(len(plants), rng.integers(1, 8))
        for foot in np.sort(rng.uniform(0, 1.3, int(rng.uniform(6e3, 16e3) / largest))):
            side = int(largest * (0.3 + foot) * rng.uniform(0.6, 1))
            plant = plants[rng.choice(kinds)].resize((side, side))
            canvas.paste(plant, (int(rng.uniform(-side / 2, SIZE[0] - side / 2)), int(foot * SIZE[1]) - side), plant)
        save(np.asarray(canvas), out / f"woods/{index:04}.jpg")


def save_labelled(picture: Picture, heads: Points, folder: Path, index: int) -> None:
    save(picture, folder / f"images/{index:04}.jpg")
    labels = {"img_id": f"{index:04}.jpg", "human_num": len(heads), "points": heads.round(1).tolist()}
    (folder / "jsons").mkdir(exist_ok=True)
    (folder / f"jsons/{index:04}.json").write_text(json.dumps(labels))


def save_generated(out: Path) -> None:
    for index in range(SCENES):
        save(empty_scene(np.random.default_rng([0, index]), SIZE), out / f"generated/{index:04}.jpg")
        save_labelled(*drawn_crowd(np.random.default_rng([1, index]), SIZE), out / "drawn", index)


def save_from_above(out: Path) -> None:
    photographs = pictures_in(out / "wallpapers") * 3 + pictures_in(out / "textures")
    for index in range(SCENES):
        rng = np.random.default_rng([3, index])
        floor, cloth = (
            resized(read_picture(photographs[each]), (640, 640)) for each in rng.choice(len(photographs), 2)
        )
        save_labelled(*crowd_from_above(rng, floor, cloth), out / "above", index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shanghaitech", type=Path, help="the folder that holds part_A_final and part_B_final")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    (link := args.out / "shanghaitech").unlink(missing_ok=True)
    link.symlink_to(args.shanghaitech.resolve())
    save_generated(args.out)
    save_debian_pictures(args.out)
    save_from_above(args.out)


if __name__ == "__main__":
    main()
