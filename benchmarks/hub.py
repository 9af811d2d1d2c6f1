"""A real hub, Mosquitto and Chromium, with simulated areas of eight cameras and eight zones each.

    python -m benchmarks.hub [--cameras 10 100 1000] [--screenshot FILE]

Each area has a connection of its own, and sends what a real one does: readings, states, maps and alerts.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections import deque
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Event, Thread

import numpy as np
import psutil
import tomlkit
from playwright.sync_api import sync_playwright

from crowdbaro.config.site import Site
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.pressure import STEP_S
from crowdbaro.messages.maps import AreaMap
from crowdbaro.mqtt import topics
from crowdbaro.mqtt.publisher import Publisher
from crowdbaro.runtime.desk import Desk, Moment
from crowdbaro.web.site_map import SiteMap
from tests.support.areas import calm_state
from tests.support.programs import Mosquitto, Programs, Service, crowdbaro, eventually
from tests.support.sites import masts

PITCH_M, ALERTS, STATE_TICKS, MAP_TICKS = 32, 20, 3, 5
SHOWN = """zone => new Promise(done => new MutationObserver((_, own) => {
    if ([...document.querySelectorAll(".alert strong")].some(each => each.textContent.includes(` ${zone}:`)))
        own.disconnect(), requestAnimationFrame(() => setTimeout(() => done(Date.now() / 1000)));
}).observe(document.body, { childList: true, subtree: true }))"""


class SimulatedArea:
    def __init__(self, site: Site) -> None:
        self.site, self.raising, self._start_s = site, deque[str](), time.monotonic()
        self.publisher, self._desk = Publisher(site.broker(), site, [], {}), Desk(site, [], 0, self._now())
        ground = site.ground()
        layers = np.random.default_rng(0).uniform(0, 1, (5, *ground.grid.shape)) * ground.matters
        drawn = SiteMap(site, ground).pictures((layers.T * [3, 0.01, 0.01, 0.3, 0.3]).T.astype(np.float32), [])
        self._map = AreaMap(drawn.tiles[0], drawn.arrows, drawn.tiles[0].box[:2], MAP_TICKS * STEP_S)

    def tick(self, number: int) -> None:
        site, desk, now = self.site, self._desk, self._now()
        desk.advance(now)
        while self.raising:
            zone = self.raising.pop()
            fields = {"kind": "pressure", "level": "warning", "state": "firing", "value": 0.03, "threshold": 0.02}
            desk.receive(AlertEvent(t_s=now.t_s, id=zone, zone=zone, where=None, text="Simulated", **fields))
        state = calm_state(site.name, site.zones, site.cameras, round(now.t_s, 2), now.time)
        self.publisher.publish(state := replace(state, events=desk.take(), alerts=desk.current()[0]))
        if state.events or number % STATE_TICKS == 0:
            self.publisher.send(topics.AREA_STATE.format(area=site.area), state)
        if number % MAP_TICKS == 0:
            self.publisher.send(topics.AREA_MAP.format(area=site.area), self._map)

    def _now(self) -> Moment:
        return Moment(time.monotonic() - self._start_s, datetime.now(UTC))


def keep_ticking(areas: list[SimulatedArea], stop: Event) -> None:
    start_s, number = time.monotonic(), 0
    while not stop.wait(start_s + number * STEP_S - time.monotonic()):
        number += 1
        for index, area in enumerate(areas):
            area.tick(number + index)


def trial(cameras: int, folder: Path, started: Programs, screenshot: Path | None) -> str:
    broker, path, stop = Mosquitto(started, folder).start(), folder / "site.toml", Event()
    places = [tuple(PITCH_M * each for each in divmod(index, round(cameras**0.5))) for index in range(cameras)]
    path.write_text(tomlkit.dumps(masts(places) | {"mqtt": {"url": broker.url}}))
    began_s = time.monotonic()
    crowdbaro("areas", path, "--write", check=True)
    dividing_s, site = time.monotonic() - began_s, Site.load(path)
    areas = [SimulatedArea(site.part(name)) for name in site.areas]
    for area in areas:
        started.enter_context(closing(area.publisher))
    Thread(target=keep_ticking, args=(areas, stop), daemon=True).start()
    started.callback(stop.set)
    hub = Service(started, folder, "hub", path)
    eventually(lambda: all(each["heard"] for each in hub.state()["areas"]), every_s=1)
    processes, delays_s = [psutil.Process(each.pid) for each in (hub.process, broker.process)], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 1920, "height": 1080})
        page.goto(hub.url)
        page.wait_for_selector(".site-map image")
        for process in processes:
            process.cpu_percent()
        for zone in np.random.default_rng(0).permutation(list(site.zones))[:ALERTS].tolist():
            area = next(each for each in areas if zone in each.site.zones)
            page.evaluate(f"zone => void (window.shown = ({SHOWN})(zone))", zone)
            area.raising.append(zone)
            shown_s = page.evaluate("window.shown")
            (event,) = (each for each in hub.state()["alerts"] if each["id"] == zone)
            delays_s.append(shown_s - datetime.fromisoformat(event["time"]).timestamp())
            time.sleep(0.73)
        cores = [process.cpu_percent() / 100 for process in processes]
        if screenshot:
            page.screenshot(path=screenshot)
    cells = [
        f"{cameras} in {len(areas)}",
        f"{statistics.median(delays_s):.2f} s; {max(delays_s):.2f}",
        str(sum(each["kind"] == "blind" for each in hub.state()["alerts"])),
        f"{cores[0]:.2f}; {processes[0].memory_info().rss / 1e6:.0f} MB",
        f"{cores[1]:.2f}",
        f"{dividing_s:.1f} s",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cameras", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--screenshot", type=Path)
    args = parser.parse_args()
    print("| Cameras, in areas | Alert to screen: median; worst | False blind alerts ", end="")
    print("| Hub's cores; memory | Broker's cores | `crowdbaro areas` |\n" + "|---" * 6 + "|")
    for cameras in args.cameras:
        with tempfile.TemporaryDirectory() as folder, Programs(quiet=True) as started:
            print(trial(cameras, Path(folder), started, args.screenshot), flush=True)


if __name__ == "__main__":
    main()
