"""Make the data folder that the recipes here read. Needs Debian 12's `apt-get` and `dpkg`.

python models/prepare_data.py SHANGHAITECH OUT
"""

import argparse
import json
import subprocess
import tempfile
import zipfile
from pathlib import Path

import cv2
import numpy as np

from crowdbaro.core.arrays import Picture
from crowdbaro.models.pictures import pictures_in, read_picture, resized
from crowdbaro.sim.scenery import empty_scene
from crowdbaro.sim.stills import drawn_crowd

WALLPAPER_PACKAGES = ("mate-backgrounds", "lomiri-wallpapers-16.04", "plasma-workspace-wallpapers")
TEXTURE_PACKAGE = "openarena-081-textures"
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


def save_debian_pictures(out: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        subprocess.run(["apt-get", "download", *WALLPAPER_PACKAGES, TEXTURE_PACKAGE], cwd=root, check=True)
        for package in root.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, root], check=True)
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


def save_generated(out: Path) -> None:
    (out / "drawn/jsons").mkdir(parents=True, exist_ok=True)
    for index in range(SCENES):
        save(empty_scene(np.random.default_rng([0, index]), SIZE), out / f"generated/{index:04}.jpg")
        picture, heads = drawn_crowd(np.random.default_rng([1, index]), SIZE)
        save(picture, out / f"drawn/images/{index:04}.jpg")
        labels = {"img_id": f"{index:04}.jpg", "human_num": len(heads), "points": heads.round(1).tolist()}
        (out / f"drawn/jsons/{index:04}.json").write_text(json.dumps(labels))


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


if __name__ == "__main__":
    main()
