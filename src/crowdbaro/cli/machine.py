"""Commands that get a machine ready for an event."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from crowdbaro.cli.options import Model

if TYPE_CHECKING:
    from crowdbaro.config.site import Site

TIMED_CAMERAS = 4
CAMERAS_IN_A_PROCESS = 32  # the most that have been seen to ring live; Python's share of the work has only one core


def doctor() -> None:
    """Say which decoders and engines work here, and how to get those that don't."""
    from crowdbaro.cli.checkup import NEEDED, checkup

    sound = True
    for name, works, words in checkup():
        print(f"{name:12} {'works' if works else 'no':6} {words}", flush=True)
        sound &= works or name not in NEEDED
    raise Exit(0 if sound else 1)


def bench(
    site: Annotated[
        Path | None, Argument(help="Time this site's own cameras. [default: a simulated 1080p one]")
    ] = None,
    seconds: Annotated[float, Option(min=2, max=600, help="Of video, for each camera that is timed.")] = 8,
    area: Annotated[str | None, Option(help="One of the site's areas. [default: the first]")] = None,
) -> None:
    """Say how many cameras this machine holds."""
    from crowdbaro.config.site import Site
    from crowdbaro.pipeline.setup import build_rig
    from crowdbaro.runtime.capacity import USABLE, WARM_UP_S, camera_cost, cores

    with TemporaryDirectory() as folder:
        whole = Site.load(site) if site else _simulated(Path(folder), seconds + WARM_UP_S)
        rig = build_rig(whole.part(area or next(iter(whole.areas), None)))
        print(rig.describe())
        costs = [camera_cost(rig, name, seconds) for name in list(rig.steps)[:: -(-len(rig.steps) // TIMED_CAMERAS)]]
    for cost in costs:
        print(f"{cost.camera}, {cost.size[0]}×{cost.size[1]}: {cost.cores:.3f} of a core")
    held = int(USABLE * cores() * len(costs) / sum(cost.cores for cost in costs))
    print(f"At {USABLE:.0%} of its {cores():g} cores, this machine holds about {held} such cameras.")
    if held > CAMERAS_IN_A_PROCESS:
        print(
            f"One service has been tried with {CAMERAS_IN_A_PROCESS}. For more, divide the site with `crowdbaro areas`."
        )
    if site and len(rig.steps) > held:
        print(f"The site has {len(rig.steps)}, so the calmest would be analysed less often.")


def compile_(
    site: Annotated[Path | None, Argument(help="Take the model and the engine from this site file.")] = None,
    model: Model = "csrnet-lite",
    engine: Annotated[str, Option(help="The engine to get ready.")] = "tensorrt",
) -> None:
    """Build and cache the TensorRT engine, and fetch what the model needs, ahead of the event."""
    import numpy as np

    from crowdbaro.config.site import Site
    from crowdbaro.models.loading import load_model

    start_s, config = time.monotonic(), Site.load(site) if site else None
    loaded = load_model(config.model, config.engine, config.folder) if config else load_model(model, engine)
    loaded(np.zeros((*loaded.info.input_size((1024, 576))[::-1], 3), np.uint8))
    print(f"{loaded.info.name} is ready on {loaded.engine}, after {time.monotonic() - start_s:.0f} s.")


def _simulated(folder: Path, seconds: float) -> "Site":
    from crowdbaro.sim.demo import filmed_site

    print("Drawing a simulated crowd, at 1080p25 and 4 Mbit/s...", file=sys.stderr)
    return filmed_site(folder / "simulated.mp4", seconds)
