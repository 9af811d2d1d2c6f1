"""An event in the Common Alerting Protocol 1.2 (OASIS). The order of the elements is the schema's."""

import re
from datetime import UTC, datetime
from typing import get_args
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from crowdbaro.config.site import Site
from crowdbaro.core.events import LevelKind
from crowdbaro.messages.types import MEASURED, EventMessage
from crowdbaro.receivers.routing import Letter
from crowdbaro.receivers.webhook import message_id

NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"
NAMES = {
    "pressure": "Crowd pressure",
    "density": "Crowd density",
    "sway": "Crowd sway",
    "blind": "Crowd not measured",
    "storage": "Disk failure",
    "drill": "Drill",
}
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def is_news(event: EventMessage) -> bool:
    return event.change in MEASURED


def cap_message(letter: Letter, site: Site) -> bytes:
    event, firing = letter.event, letter.event.state == "firing"
    sender = f"crowdbaro.{quote(site.name, safe='')}"
    references = " ".join(f"{sender},{message_id(each)},{_time(each.time)}" for each in letter.earlier)
    alert = _filled(
        Element("alert", xmlns=NAMESPACE),
        identifier=message_id(event),
        sender=sender,
        sent=_time(event.time),
        status="Exercise" if event.drill else "System" if event.kind == "storage" else "Actual",
        msgType="Update" if letter.earlier else "Alert",
        scope="Restricted",
        restriction="For the event's safety staff",
        note="This is a drill" if event.drill else None,
        references=references,
        incidents=event.id,
    )
    # Only a measured calm is an all-clear. A zone that is measured again, or no longer watched, may be anything.
    calm = not firing and event.kind in get_args(LevelKind) and event.value is not None
    info = _filled(
        SubElement(alert, "info"),
        category="Safety",
        event=NAMES[event.kind],
        responseType="AllClear" if calm else None,
        urgency="Immediate" if firing else "Past",
        severity="Severe" if event.level == "critical" else "Moderate",
        certainty="Observed",
        onset=_time(event.since or event.time),
        senderName=site.name,
        headline=f"{event.zone}: {event.kind} {event.level if firing else event.state}",
        description=event.text,
        instruction=event.instruction if event.calls_for_instruction else None,
    )
    area = _filled(SubElement(info, "area"), areaDesc=event.zone)
    if site.coordinates.on_the_globe and (zone := site.zones.get(event.zone)):
        corners = site.coordinates.to_degrees(site.metres([*zone.polygon, zone.polygon[0]]))
        _filled(area, polygon=" ".join(f"{latitude:.7f},{longitude:.7f}" for longitude, latitude in corners))
    if event.latitude is not None:
        _filled(area, circle=f"{event.latitude:.7f},{event.longitude:.7f} 0.001")
    return bytes(tostring(alert, "utf-8", xml_declaration=True))


def _filled(parent: Element, **children: str | None) -> Element:
    for name, text in children.items():
        if text:
            SubElement(parent, name).text = NOT_IN_XML.sub(" ", text)
    return parent


def _time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}-00:00"  # CAP's own way to write UTC
