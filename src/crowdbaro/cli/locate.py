"""The command that puts pixels on the ground."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def locate(
    site: Annotated[Path, Argument(help="The site file.")],
    camera: Annotated[str, Argument(help="One of its cameras.")],
    height: Annotated[float | None, Option(help="Metres above the ground. [default: the site's head height]")] = None,
) -> None:
    """Put pixels on the ground.

    Reads `u,v` lines on standard input, and prints `x,y` lines in the site's coordinates.
    """
    from crowdbaro.calibration.site_cameras import site_camera
    from crowdbaro.config.rows import read_pixels
    from crowdbaro.config.site import Site

    config = Site.load(site)
    fitted = site_camera(config, camera)
    world = fitted.locate(read_pixels(sys.stdin.buffer), config.head_height_m if height is None else height)
    sys.stdout.writelines(f"{line}\n" for line in config.coordinates.written(world))
