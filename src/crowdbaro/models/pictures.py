"""Still pictures, read as the networks want them."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from crowdbaro.core.arrays import Picture
from crowdbaro.core.errors import InputError

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}


def read_picture(path: Path, upright: bool = True) -> Picture:
    """RGB bytes, whatever the file's depth and channels. An `upright` picture is turned as EXIF asks."""
    try:
        data = np.fromfile(path, np.uint8)
        picture = (
            cv2.imdecode(data, cv2.IMREAD_COLOR_RGB | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION))
            if data.size
            else None
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except cv2.error as error:
        raise InputError(f"{path}: can't be decoded ({error.err})") from None
    if picture is None:
        raise InputError(f"{path}: not a picture, or a damaged one")
    return picture


def pictures_in(folder: Path, suffixes: Collection[str] = PICTURE_SUFFIXES) -> list[Path]:
    """Every picture in a folder and below it, but for hidden ones, such as those that macOS adds to an archive."""
    if found := sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes and path.is_file()):
        return found
    raise InputError(f"{folder}: no pictures there")


def resized(picture: Picture, size: tuple[int, int]) -> Picture:
    if picture.shape[1::-1] == size:
        return picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR)
