"""Commands that run the live service, and the one that rehearses with it."""

import logging
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from crowdbaro.cli.options import DataDir, on_interrupt
from crowdbaro.core.errors import InputError

if TYPE_CHECKING:
    from threading import Event

    from crowdbaro.runtime.http import Listener
    from crowdbaro.runtime.site_file import SiteFile

Port = Annotated[int, Option(min=0, max=65535, help="The page's HTTP port.")]
MqttPort = Annotated[int, Option(min=1, max=65535, help="The embedded broker's port, on loopback.")]
Followed = Annotated[Path, Argument(help="The site file. Changes to it apply while it runs.")]
Loop = Annotated[bool, Option("--loop", help="Play files again when they end.")]
Host = Annotated[str, Option(help="The page's address. Any but loopback needs accounts and TLS.")]
Certificate = Annotated[Path | None, Option(help="A PEM certificate chain, to serve HTTPS.")]
Key = Annotated[Path | None, Option(help="Its private key, if that is in another file.")]
Names = Annotated[list[str] | None, Option("--host-name", help="A DNS name that the page is reached by. Repeat it.")]
Proxied = Annotated[bool, Option("--behind-proxy", help="A proxy adds TLS. Logins are needed, on loopback too.")]
AccountsDir = Annotated[Path | None, Option(help="The folder of accounts.json. [default: the data folder]")]
log = logging.getLogger(__name__)


def demo(
    port: Port = 8080,
    mqtt_port: MqttPort = 1883,
    data_dir: Annotated[Path | None, Option(help="Where events are kept. [default: a temporary folder]")] = None,
    loop: Loop = False,
    host: Host = "127.0.0.1",
    tls_cert: Certificate = None,
    tls_key: Key = None,
    host_name: Names = None,
    behind_proxy: Proxied = False,
    accounts_dir: AccountsDir = None,
) -> None:
    """Run a simulated site through the whole live pipeline."""
    stop = on_interrupt()
    from crowdbaro.pipeline.setup import build_rig
    from crowdbaro.runtime.http import Listener
    from crowdbaro.runtime.service import Service
    from crowdbaro.runtime.station import Options
    from crowdbaro.runtime.supervised_model import supervised
    from crowdbaro.sim.demo import SURGE_S, demo_site

    listener = Listener(port, host, tls_cert, tls_key, tuple(host_name or ()), behind_proxy, accounts_dir)
    listener.accounts(data_dir)
    log.info(
        "This crowd is simulated: its pictures are drawn, then measured like any camera's. It surges after %d s.",
        SURGE_S[0],
    )
    with TemporaryDirectory() as scratch:
        options = Options(listener, mqtt_port, data_dir or Path(scratch), loop, simulated=True)
        Service(build_rig(*demo_site(), model_for=supervised), options).run(stop)


def run(
    site: Followed,
    area: Annotated[str | None, Option(help="Watch only this area of the site.")] = None,
    port: Port = 8080,
    mqtt_port: MqttPort = 1883,
    data_dir: DataDir = None,
    loop: Loop = False,
    host: Host = "127.0.0.1",
    tls_cert: Certificate = None,
    tls_key: Key = None,
    host_name: Names = None,
    behind_proxy: Proxied = False,
    accounts_dir: AccountsDir = None,
) -> None:
    """Watch a site's cameras, and publish readings and alerts."""
    stop = on_interrupt()
    from crowdbaro.runtime.http import Listener

    listener = Listener(port, host, tls_cert, tls_key, tuple(host_name or ()), behind_proxy, accounts_dir)
    _serve(_existing(site), listener, mqtt_port, data_dir, loop, stop, area)


def hub(
    site: Followed,
    port: Port = 8080,
    data_dir: DataDir = None,
    host: Host = "127.0.0.1",
    tls_cert: Certificate = None,
    tls_key: Key = None,
    host_name: Names = None,
    behind_proxy: Proxied = False,
    accounts_dir: AccountsDir = None,
) -> None:
    """Join a site's areas, over its broker, into one control room."""
    stop = on_interrupt()
    from crowdbaro.config.areas import HUB
    from crowdbaro.runtime.http import Listener
    from crowdbaro.runtime.hub import Hub
    from crowdbaro.runtime.station import Options
    from crowdbaro.store.files import data_folder

    file = _existing(site)
    assert file.site
    listener = Listener(port, host, tls_cert, tls_key, tuple(host_name or ()), behind_proxy, accounts_dir)
    Hub(file, Options(listener, 0, data_dir or data_folder(file.site.name, HUB))).run(stop)


def setup(
    site: Annotated[Path, Argument(help="The site file to make, or to change.")] = Path("site.toml"),
    port: Port = 8080,
    mqtt_port: MqttPort = 1883,
    data_dir: DataDir = None,
) -> None:
    """Set a site up in the browser, and then run it. Video files play in a loop."""
    stop = on_interrupt()
    from crowdbaro.runtime.first_setup import set_up
    from crowdbaro.runtime.http import Listener
    from crowdbaro.runtime.site_file import SiteFile

    if not site.parent.is_dir():
        raise InputError(f"{site.parent}: no such folder")
    if (file := SiteFile(site)).site:
        log.info("%s exists, so it runs now. Change it under Setup on the page.", site)
    else:
        set_up(file, Listener(port), stop)
    if not stop.is_set():
        _serve(file, Listener(port), mqtt_port, data_dir, True, stop)


def drill(
    site: Annotated[
        Path | None, Argument(help="The site file, to make sure that it is this site that answers.")
    ] = None,
    zone: Annotated[str | None, Option(help="Where. [default: the first zone]")] = None,
    level: Annotated[Literal["warning", "critical"], Option(help="How loud.")] = "warning",
    seconds: Annotated[float, Option(min=1, max=600, help="Until it ends by itself.")] = 30,
    port: Annotated[int, Option(min=1, max=65535, help="The running service's HTTP port, on loopback.")] = 8080,
    url: Annotated[str | None, Option(help="Its address, if it is elsewhere. The token is $CROWDBARO_TOKEN.")] = None,
) -> None:
    """Send an alert, marked as a drill, through a running service to its disk, broker and screens."""
    from crowdbaro.config.site import Site
    from crowdbaro.runtime.drill import send_drill

    address, name = url or f"http://127.0.0.1:{port}", Site.load(site).name if site else None
    print(
        send_drill(address, os.environ.get("CROWDBARO_TOKEN"), name, {"zone": zone, "level": level, "seconds": seconds})
    )


def _existing(site: Path) -> "SiteFile":
    from crowdbaro.config.site import Site
    from crowdbaro.runtime.site_file import SiteFile

    if not (file := SiteFile(site)).site:
        Site.load(site)  # it is missing or empty, and this says which
    return file


def _serve(
    file: "SiteFile",
    listener: "Listener",
    mqtt_port: int,
    data_dir: Path | None,
    loop: bool,
    stop: "Event",
    area: str | None = None,
) -> None:
    from crowdbaro.pipeline.division import checked_part
    from crowdbaro.pipeline.setup import build_rig
    from crowdbaro.runtime.service import Service
    from crowdbaro.runtime.station import Options
    from crowdbaro.runtime.supervised_model import supervised
    from crowdbaro.store.files import data_folder

    assert file.site
    site = checked_part(file.site, area)
    listener.accounts(data_dir := data_dir or data_folder(site.name, area))
    sys.setswitchinterval(0.002)  # so that a camera's thread keeps a tick waiting no longer than this
    Service(build_rig(site, model_for=supervised), Options(listener, mqtt_port, data_dir, loop), file).run(stop)
