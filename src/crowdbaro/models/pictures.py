"""Still pictures, read as the networks want them."""

from pathlib import Path

import cv2
import numpy as np

from crowdbaro.core.arrays import Picture
from crowdbaro.core.errors import InputError

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}


def read_picture(path: Path) -> Picture:
    """RGB bytes, upright as EXIF asks, whatever the file's depth and channels."""
    try:
        data = np.fromfile(path, np.uint8)
        picture = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if data.size else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except cv2.error as error:
        raise InputError(f"{path}: can't be decoded ({error.err})") from None
    if picture is None:
        raise InputError(f"{path}: not a picture, or a damaged one")
    return picture


def pictures_in(folder: Path) -> list[Path]:
    if found := sorted(
        path for path in folder.rglob("*") if path.suffix.lower() in PICTURE_SUFFIXES and path.is_file()
    ):
        return found
    raise InputError(f"{folder}: no pictures there")


def resized(picture: Picture, size: tuple[int, int]) -> Picture:
    if picture.shape[1::-1] == size:
        return picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR)
