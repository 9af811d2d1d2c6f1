"""The topics of a site, below its root."""

from crowdbaro.config.areas import HUB
from crowdbaro.config.site import Site

ROOT = "crowdbaro/v1/{site}"
STATUS = "status"
EVENTS = "events"
READING = "zones/{zone}/reading"
ALERT = "zones/{zone}/alerts/{kind}"
LINE = "lines/{line}/reading"
ACKNOWLEDGE = "acknowledge/{client}"
ACKNOWLEDGED = "acknowledge/{client}/reply"
AREA_STATUS = "areas/{area}/status"
# Between an area and the hub.
AREA_STATE = "areas/{area}/state"
AREA_MAP = "areas/{area}/map"
AREA_COMMAND = "areas/{area}/command"
AREA_REPLY = "areas/{area}/reply"


def root_of(site: Site) -> str:
    return ROOT.format(site=site.name)


def status_of(site: Site) -> str:
    """An area has one of its own, so that its end isn't the site's."""
    return STATUS if site.area in (None, HUB) else AREA_STATUS.format(area=site.area)
