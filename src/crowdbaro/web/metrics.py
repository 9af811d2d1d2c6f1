"""Prometheus metrics. An unknown reading has no sample: it is never 0."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from crowdbaro.core.events import Kind
from crowdbaro.messages.types import Update
from crowdbaro.web.board import Board

ZONE_GAUGES = (
    ("people", "count", "People in the measured part of the zone"),
    ("density_max", "density_max", "Highest density in the zone, people/m2"),
    ("pressure_max", "pressure_max", "Highest crowd pressure in the zone, 1/s2"),
    ("turbulence_max", "turbulence_max", "The part of that pressure that alerts, 1/s2"),
    ("speed", "speed_m_s", "Mean speed, m/s"),
    ("direction_degrees", "direction_deg", "Direction of the mean velocity, clockwise from +y"),
    ("counterflow_ratio", "counterflow", "Share of people in the lesser of two opposed streams"),
    ("velocity_spread", "velocity_spread_m_s", "Spread of velocity across the zone, m/s"),
    ("sway_meters", "sway_m", "Forward and backward motion toward what the zone faces"),
    ("time_to_limit_seconds", "time_to_limit_s", "Until the next density limit, at the present trend"),
    ("coverage_ratio", "coverage", "Share of the zone whose density is known"),
    ("motion_coverage_ratio", "motion_coverage", "Share of the zone whose pressure is known"),
)
LEVELS = {"warning": 1, "critical": 2}


class Metrics(Collector):
    def __init__(self, board: Board) -> None:
        self._board = board

    def collect(self) -> Iterator[Metric]:
        board, ticking = self._board, self._board.controls.ticking()
        yield InfoMetricFamily(
            "crowdbaro_site",
            "What is running",
            {key: "" if value is None else str(value) for key, value in vars(board.shown.info).items()},
        )
        yield GaugeMetricFamily("crowdbaro_ticking", "1 while the pipeline ticks", ticking)
        if update := board.update:
            if ticking:
                yield from _zones(update)
            yield from _alerts(update, board)
            yield from _cameras(update)
            yield from _others(update)
            yield GaugeMetricFamily(
                "crowdbaro_broker_connected", "1 while the broker is connected", update.broker_connected
            )
            yield GaugeMetricFamily(
                "crowdbaro_events_undelivered", "Events that the broker hasn't confirmed", update.undelivered
            )
            yield GaugeMetricFamily(
                "crowdbaro_store_writable", "1 while events reach the disk", update.store_problem is None
            )


def _zones(update: Update) -> Iterator[Metric]:
    for name, column, description in ZONE_GAUGES:
        gauge = GaugeMetricFamily(f"crowdbaro_zone_{name}", description, labels=["zone"])
        for reading in update.readings:
            if (value := getattr(reading, column)) is not None:
                gauge.add_metric([reading.zone], value)
        yield gauge
    flow = GaugeMetricFamily("crowdbaro_line_flow", "People a second over a line", labels=["line", "way"])
    for line in update.lines:
        for way, value in (("forward", line.forward_per_s), ("backward", line.backward_per_s)):
            if value is not None:
                flow.add_metric([line.line, way], value)
    yield flow


def _alerts(update: Update, board: Board) -> Iterator[Metric]:
    firing = {(alert.zone, alert.kind): LEVELS[alert.level] for alert in update.alerts if alert.state == "firing"}
    level = GaugeMetricFamily("crowdbaro_alert_level", "0 none, 1 warning, 2 critical", labels=["zone", "kind"])
    events = CounterMetricFamily("crowdbaro_alert_events", "Alert events", labels=["zone", "kind", "state"])
    for reading in update.readings:
        for kind in (kind for kind in get_args(Kind) if kind not in ("drill", "storage")):
            level.add_metric([reading.zone, kind], firing.get((reading.zone, kind), 0))
            for state in ("firing", "resolved"):
                events.add_metric([reading.zone, kind, state], board.events[reading.zone, kind, state])
    yield from (level, events)


def _cameras(update: Update) -> Iterator[Metric]:
    up = GaugeMetricFamily("crowdbaro_camera_up", "1 while the camera is measuring", labels=["camera"])
    frames = CounterMetricFamily("crowdbaro_camera_frames", "Frames analysed", labels=["camera"])
    dropped = CounterMetricFamily("crowdbaro_camera_dropped_frames", "Frames dropped under overload", labels=["camera"])
    delay = GaugeMetricFamily("crowdbaro_camera_delay_seconds", "From a frame to its reading", labels=["camera"])
    for camera in update.cameras:
        if camera.delay_s is not None:
            delay.add_metric([camera.name], camera.delay_s)
        up.add_metric([camera.name], camera.problem is None)
        frames.add_metric([camera.name], camera.frames)
        dropped.add_metric([camera.name], camera.dropped)
    yield from (up, frames, dropped, delay)


def _others(update: Update) -> Iterator[Metric]:
    waiting = GaugeMetricFamily("crowdbaro_receiver_waiting", "Events that it hasn't taken", labels=["receiver"])
    heard = GaugeMetricFamily("crowdbaro_area_heard", "1 while the hub hears the area", labels=["area"])
    for receiver in update.receivers:
        waiting.add_metric([receiver.name], receiver.waiting)
    for area in update.areas:
        heard.add_metric([area.name], area.heard)
    yield from (waiting, heard)
