"""Simulated areas."""

from datetime import timedelta

from crowdbaro.messages.types import CameraStatus, ReadingMessage, Update


def calm_state(site, zones, cameras, t_s, time):
    figures = (120.5, 2.1, 0.0, 1.0, 0.0, 1.0, 0.312, 90, 0.012, 0.105, None, 0.01, None)
    return Update(
        site=site,
        time=time,
        readings=[ReadingMessage(t_s, zone, *figures, time, time + timedelta(seconds=2)) for zone in zones],
        lines=[],
        events=[],
        alerts=[],
        removed=[],
        cameras=[CameraStatus(name, None, None, int(t_s * 5), 0, 0.1) for name in cameras],
        broker_connected=True,
        undelivered=0,
        store_problem=None,
        site_problem=None,
        receivers=[],
    )
