"""What an area tells the hub. Each message is whole, so one that is lost is made good by the next."""

import math
import time
from dataclasses import replace
from datetime import timedelta
from threading import Event, Thread

import numpy as np

from crowdbaro.messages.maps import AreaMap
from crowdbaro.messages.types import Update
from crowdbaro.mqtt import topics
from crowdbaro.mqtt.publisher import Publisher
from crowdbaro.web.board import Board

STATE_EVERY_S = 0.5  # so, every third tick
MAP_EVERY_S = 1.0
ENDED_TOLD = timedelta(minutes=15)  # as long as the page lists an alert that has ended


class Uplink:
    def __init__(self, publisher: Publisher, board: Board, stop: Event) -> None:
        self._publisher, self._board, self._area, self._sent_s = publisher, board, publisher.site.area, -math.inf
        Thread(target=self._send_maps, args=(stop,), name="uplink", daemon=True).start()

    def publish(self, update: Update) -> None:
        if update.events or time.monotonic() - self._sent_s >= STATE_EVERY_S:
            self._sent_s = time.monotonic()
            alerts = [
                each
                for each in update.alerts
                if each.state == "firing" or each.shelved or update.time - each.time < ENDED_TOLD
            ]
            self._publisher.send(topics.AREA_STATE.format(area=self._area), replace(update, alerts=alerts))

    def _send_maps(self, stop: Event) -> None:
        board = self._board
        while not stop.wait(every_s := max(MAP_EVERY_S, board.shown.map_every_s)):
            if board.controls.ticking() and (drawn := board.controls.site_map()):
                # Each area measures on a plane of its own, so the hub is told where its corner is.
                tile, site = drawn.tiles[0], board.shown.site
                corner = site.coordinates.from_metres(np.array(tile.box[:2])).tolist()
                message = AreaMap(tile, drawn.arrows, corner, every_s)
                self._publisher.send(topics.AREA_MAP.format(area=self._area), message)
