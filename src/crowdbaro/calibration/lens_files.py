"""Other programs' cameras: OpenCV's and ROS's intrinsics, and Tsai's whole camera as PETS gives it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml

from crowdbaro.calibration.camera import Camera, other_shape
from crowdbaro.calibration.lens import Lens
from crowdbaro.config.text import read_text
from crowdbaro.core.errors import InputError

MAX_BYTES = 500_000
MODELS = {"plumb_bob": False, "rational_polynomial": False, "equidistant": True, "fisheye": True}  # is it a fisheye?
TSAI_METRES = 0.001


def read_lens(path: Path, image_size: tuple[int, int] | None = None) -> Lens:
    """YAML, JSON or XML. The lens is rescaled to `image_size`, which also serves a file that gives no size."""
    text = read_text(path, MAX_BYTES).strip()
    with _reading(path, "an OpenCV or ROS lens"):
        keys = {key.lower().replace("_", ""): value for key, value in _entries(text).items()}
        matrix = np.reshape(_numbers(_first(keys, "camera_matrix", "k")), (3, 3))
        coefficients = _numbers(_first(keys, "distortion_coefficients", "distcoeffs", "d"))
        stated = "imagewidth" in keys or "width" in keys or not image_size
        size = tuple(int(_first(keys, f"image_{side}", side)) for side in ("width", "height")) if stated else image_size
        model = str(keys.get("distortionmodel", "fisheye" if keys.get("fisheyemodel") == "1" else "plumb_bob")).lower()
    if model not in MODELS or any(coefficients[8:]):
        raise InputError(f"{path}: its distortion can't be used; the models are {', '.join(MODELS)}, to 8 terms")
    assert size
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and min(size) > 0):
        raise InputError(f"{path}: its focal lengths and picture size must be above 0; was the camera calibrated?")
    return _resized(Lens(matrix, (size[0], size[1]), tuple(coefficients[:8]), MODELS[model]), image_size, path)


def read_tsai(path: Path, image_size: tuple[int, int] | None = None) -> Camera:
    text = read_text(path, MAX_BYTES).strip()
    with _reading(path, "a Tsai camera"):
        stated = {key.lower(): value for part in ElementTree.fromstring(text) for key, value in part.attrib.items()}
        names = [
            "width",
            "height",
            "dpx",
            "dpy",
            "focal",
            "kappa1",
            "cx",
            "cy",
            "sx",
            "tx",
            "ty",
            "tz",
            "rx",
            "ry",
            "rz",
        ]
        width, height, dpx, dpy, focal, kappa, cx, cy, sx, *pose = _numbers([stated[name] for name in names])
        matrix = np.array([[focal * sx / dpx, 0, cx], [0, focal / dpy, cy], [0, 0, 1]])
        # Tsai's term straightens and OpenCV's terms bend, so these are fitted to it, out to beyond the corners.
        bent = np.linspace(0.01, 0.7, 50) * np.hypot(width * dpx / sx, height * dpy) / focal
        straight = bent * (1 + kappa * (bent * focal) ** 2)
        k1, k2, k3 = np.linalg.lstsq(straight[:, None] ** [3, 5, 7], bent - straight)[0]
    lens = _resized(Lens(matrix, (int(width), int(height)), (k1, k2, 0, 0, k3)), image_size, path)
    about_x, about_y, about_z = (cv2.Rodrigues(axis)[0] for axis in np.diag(pose[3:]))
    return Camera.posed(lens, about_z @ about_y @ about_x, np.multiply(pose[:3], TSAI_METRES))


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: not {what}: it has no {error.args[0]}") from None
    except (yaml.YAMLError, ElementTree.ParseError) as error:
        raise InputError(f"{path}: not {what}: {' '.join(str(error).split())[:200]}") from None
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise InputError(f"{path}: not {what}: a value is missing, or is not the numbers that it should be") from None


def _entries(text: str) -> dict[str, Any]:
    if text.startswith("<"):
        return {part.tag: part.findtext("data", "").split() or part.text for part in ElementTree.fromstring(text)}
    # OpenCV's first line is no YAML directive. The base loader builds only strings, whatever the tags ask for.
    return dict(next(yaml.load_all(text.replace("%YAML:1.0", "", 1), yaml.BaseLoader), None) or {})


def _first(keys: dict[str, Any], *names: str) -> Any:
    for name in names:
        if (key := name.replace("_", "")) in keys:
            return keys[key]
    raise KeyError(names[0])


def _numbers(entry: Any) -> list[float]:
    rows = entry["data"] if isinstance(entry, dict) else entry
    if len(rows) > 20 or any(len(row) > 100 for row in rows):
        raise ValueError
    values = [float(value) for row in rows for value in (row if isinstance(row, list) else [row])]
    if not np.isfinite(values).all():
        raise ValueError
    return values


def _resized(lens: Lens, image_size: tuple[int, int] | None, path: Path) -> Lens:
    if image_size and (shape := other_shape(lens.size, image_size)):
        raise InputError(f"{path}: it is for pictures of {shape}")
    return lens.resized(image_size or lens.size)
