"""Find textures that a model takes for crowds, and save them as empty scenes. Needs Debian 12's `apt-get` and `dpkg`.

python models/find_decoys.py MODEL OUT [PACKAGE...]
"""

import re
import sys
from pathlib import Path

import cv2
import numpy as np
from prepare_data import save, unpacked

from crowdbaro.core.arrays import Picture
from crowdbaro.core.errors import InputError
from crowdbaro.models.counting import in_parallel
from crowdbaro.models.loading import load_model
from crowdbaro.models.pictures import pictures_in, read_picture, resized

PACKAGES = ("supertuxkart-data", "redeclipse-data")
# These may show people, repeat one pattern, or are no pictures of anything.
SKIPPED = re.compile(
    r"crowd|spectator|people|screenshot|sshot|poster|caust|stklib|/karts/|/gui/|/actors/|/maps/|/fonts/"
    r"|norm|spec|gloss|mask|glow|[-_](n|nm|nrm|s|g|h|z|local|height)\.",
    re.IGNORECASE,
)
SIDE, TILE_SIDES = 640, (256, 448, 900)
LEAST_COUNT = 1.0


def views(texture: Picture) -> list[Picture]:
    """Laid as a floor at several scales, in colour and in grey."""
    tiles = [resized(texture, (side, side)) for side in TILE_SIDES]
    floors = [np.ascontiguousarray(np.tile(tile, (3, 3, 1))[:SIDE, :SIDE]) for tile in tiles]
    return [*floors, cv2.cvtColor(cv2.cvtColor(floors[1], cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)]


def main(model_name: str, out: str, *packages: str) -> None:
    model = load_model(model_name)

    def worst(path: Path) -> tuple[float, Picture] | None:
        try:
            texture = read_picture(path)
        except InputError:
            return None
        counted = [(float(model(each).sum()), each) for each in views(texture)] if min(texture.shape[:2]) >= 256 else []
        return max(counted, key=lambda each: each[0], default=None)

    with unpacked(*(packages or PACKAGES)) as root:
        found = [path for path in pictures_in(root / "usr") if not SKIPPED.search(str(path.relative_to(root)))]
        paths = list({path.read_bytes()[:4096]: path for path in found}.values())  # many are there twice
        for path, result in zip(paths, in_parallel(worst, paths), strict=True):
            if result and result[0] >= LEAST_COUNT:
                save(result[1], Path(out, f"{path.parent.name}-{path.stem}.jpg"))


if __name__ == "__main__":
    main(*sys.argv[1:])
