"""Commands that run the live service."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from crowdbaro.cli.options import Port, on_interrupt

MqttPort = Annotated[int, Option(min=1, max=65535, help="The embedded broker's port, on loopback.")]
Loop = Annotated[bool, Option("--loop", help="Play files again when they end.")]
log = logging.getLogger(__name__)


def demo(
    port: Port = 8080,
    mqtt_port: MqttPort = 1883,
    data_dir: Annotated[Path | None, Option(help="Where events are kept. [default: a temporary folder]")] = None,
    loop: Loop = False,
) -> None:
    """Run a simulated site through the whole live pipeline."""
    stop = on_interrupt()
    from crowdbaro.pipeline.setup import build_rig
    from crowdbaro.runtime.service import Options, Service
    from crowdbaro.sim.demo import SURGE_S, demo_site

    log.info(
        "This crowd is simulated: its pictures are drawn, then measured like any camera's. It surges after %d s.",
        SURGE_S[0],
    )
    with TemporaryDirectory() as scratch:
        Service(build_rig(*demo_site()), Options(port, mqtt_port, data_dir or Path(scratch), loop, simulated=True)).run(
            stop
        )


def run(
    site: Annotated[Path, Argument(help="The site file.")],
    port: Port = 8080,
    mqtt_port: MqttPort = 1883,
    data_dir: Annotated[
        Path | None, Option(help="Where events are kept. [default: ~/.local/share/crowdbaro/<site name>]")
    ] = None,
    loop: Loop = False,
) -> None:
    """Watch a site's cameras, and publish readings and alerts."""
    stop = on_interrupt()
    from platformdirs import user_data_path

    from crowdbaro.config.site import Site
    from crowdbaro.pipeline.setup import build_rig
    from crowdbaro.runtime.service import Options, Service

    rig = build_rig(Site.load(site))
    Service(rig, Options(port, mqtt_port, data_dir or user_data_path("crowdbaro") / rig.site.name, loop)).run(stop)
