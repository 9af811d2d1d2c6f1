"""Commands that measure one thing and print it."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from crowdbaro.cli.console import complain, progress_bar
from crowdbaro.core.errors import InputError


def count(
    images: Annotated[list[Path], Argument(help="Pictures, or folders of them.")],
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each picture.")] = False,
    model: Annotated[str, Option(help="A shipped model's name, or a file from `export`.")] = "csrnet-lite",
    engine: Annotated[str, Option(help="auto, openvino, tensorrt, cuda or onnxruntime.")] = "auto",
) -> None:
    """Count the people in still pictures."""
    from crowdbaro.models.counting import count_files
    from crowdbaro.models.loading import load_model
    from crowdbaro.models.pictures import pictures_in

    paths = [path for given in images for path in (pictures_in(given) if given.is_dir() else [given])]
    network, failed = load_model(model, engine), False
    print(f"{network.info.name} on {network.engine}", file=sys.stderr)
    with progress_bar("Counting", len(paths)) as show:
        for done, (path, result) in enumerate(zip(paths, count_files(network, paths), strict=True), 1):
            if isinstance(result, InputError):
                complain(result)
                failed = True
            else:
                print(
                    json.dumps({"image": str(path), "count": round(result, 2)}) if as_json else f"{result:9.1f}  {path}"
                )
            show(done)
    if failed:
        raise Exit(1)


def locate(
    site: Annotated[Path, Argument(help="The site file.")],
    camera: Annotated[str, Argument(help="One of its cameras.")],
    height: Annotated[float | None, Option(help="Metres above the ground. [default: the site's head height]")] = None,
) -> None:
    """Read `u,v` pixels on standard input, and print where they are as `x,y` in metres."""
    import numpy as np

    from crowdbaro.calibration.site_cameras import site_camera
    from crowdbaro.config.rows import read_pixels
    from crowdbaro.config.site import Site

    config = Site.load(site)
    fitted = site_camera(config, camera)
    world = fitted.locate(read_pixels(sys.stdin.buffer), config.head_height_m if height is None else height)
    sys.stdout.writelines(",\n" if np.isnan(x) else f"{x:.3f},{y:.3f}\n" for x, y in world.tolist())
