"""Say what another program's calibration file holds, and how a site file names it."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np

from crowdbaro.calibration.lens_files import read_lens, read_tsai
from crowdbaro.calibration.point_files import MAX_BYTES, read_matrix, read_points
from crowdbaro.config.text import read_text


def describe(path: Path) -> str:
    text = read_text(path, MAX_BYTES).lower()
    if "<intrinsic" in text:
        camera = read_tsai(path)
        key, holds = "tsai_file", f"a Tsai camera of {_size(camera.size)}, {camera.position[2]:.1f} m up"
    elif path.suffix.lower() in (".yml", ".yaml", ".json", ".xml"):
        lens = read_lens(path)
        sides = lens.straighten(np.array([[0, lens.matrix[1, 2]], [lens.size[0], lens.matrix[1, 2]]]))[:, 0]
        fov_deg = np.degrees(np.ptp(np.arctan((sides - lens.matrix[0, 2]) / lens.matrix[0, 0])))
        key, holds = "lens_file", f"a lens for {_size(lens.size)}, {fov_deg:.0f}° across. It goes with points or a pose"
    elif re.search(r"mapx|(\b|_)u\b|utm|epsg|\+proj", text):
        points = read_points(path)
        key, holds = "points_file", f"{len(points.pixels)} points" + (f" in {points.crs[:40]}" if points.crs else "")
        if len(images := Counter(points.images)) > 1:
            counts = ", ".join(f"{count} in {image}" for image, count in images.most_common(10))
            holds += f": {counts}. A camera needs four in one picture, which points_image names"
    else:
        read_matrix(path)
        key, holds = "homography_file", "a homography between pixels and the ground"
    return f"{path} holds {holds}.\nIn the camera's table, write: {key} = {json.dumps(path.name, ensure_ascii=False)}"


def _size(size: tuple[int, int]) -> str:
    return f"{size[0]}×{size[1]} pixels"
