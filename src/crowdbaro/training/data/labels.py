"""One picture's label file: NWPU's JSON, a MATLAB file, or rows of x and y."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from crowdbaro.config.rows import read_rows
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.errors import InputError

MAX_BYTES = 50_000_000


@dataclass(frozen=True, eq=False)
class Labels:
    heads: Points  # (x, y) in pixels
    boxes: Array | None = None  # (x0, y0, x1, y1) of each head
    stated_count: object = None  # what the file says, which `data check` compares with its points

    @property
    def head_boxes(self) -> Array | None:
        """The boxes, if there is one for each head."""
        return self.boxes if self.boxes is not None and len(self.boxes) == len(self.heads) else None

    def sigmas(self) -> Array | None:
        """NWPU's small and large matching radius for each head, and its class by box area, 0 to 5."""
        if (boxes := self.head_boxes) is None:
            return None
        width, height = abs(boxes[:, 2:] - boxes[:, :2]).T
        size_class = np.log10((width * height).clip(1, 1e5)).astype(int)
        return np.column_stack([np.minimum(width, height) / 2, np.hypot(width, height) / 2, size_class])


def read_labels(path: Path) -> Labels:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1_000_000} MB")
        if path.suffix.lower() == ".csv":
            with path.open("rb") as file:
                return Labels(read_rows(file, path, {"x": "x|u", "y": "y|v"})[1])
        if path.suffix.lower() == ".json":
            content = json.loads(path.read_bytes())
            heads, boxes = _rows(content["points"], 2), _rows(content.get("boxes") or [], 4)
            return Labels(heads, boxes if len(boxes) or not len(heads) else None, content.get("human_num"))
        content = loadmat(str(path), appendmat=False)
        return Labels(
            _rows(content["image_info"][0, 0][0, 0][0] if "image_info" in content else content["annPoints"], 2)
        )
    except FileNotFoundError:
        raise InputError(f"{path}: this label file is missing") from None
    except KeyError as error:
        raise InputError(f"{path}: it has no {error}") from None
    except (OSError, ValueError, IndexError, TypeError, MatReadError, NotImplementedError, RecursionError) as error:
        raise InputError(f"{path}: can't be read as labels: {error}") from None


def write_labels(path: Path, picture_name: str, labels: Labels) -> None:
    """NWPU's JSON, written whole or not at all."""
    boxes = [] if labels.boxes is None else labels.boxes.round(1).tolist()
    content = {
        "img_id": picture_name,
        "human_num": len(labels.heads),
        "points": labels.heads.round(1).tolist(),
        "boxes": boxes,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial := path.with_suffix(".partial")).write_text(json.dumps(content))
    partial.replace(path)


def _rows(values: object, width: int) -> Array:
    rows = np.array(values, float)
    if rows.size and (rows.shape[1:] != (width,) or not np.isfinite(rows).all()):
        raise ValueError(f"expected lists of {width} finite numbers")
    return rows.reshape(-1, width)
