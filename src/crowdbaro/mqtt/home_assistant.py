"""Home Assistant's device discovery: one device for a site or an area, with sensors for each zone."""

import hashlib
from importlib.metadata import version
from typing import Any

from pydantic_core import to_json

from crowdbaro.config.site import Site
from crowdbaro.mqtt import topics

EXPIRE_S = 5
SENSORS = (  # the field, its name, its unit and its decimals
    ("count", "people", "people", 0),
    ("density_max", "density", "people/m²", 1),
    ("turbulence_max", "pressure", "1/s²", 3),
)


def discovery(site: Site) -> dict[str, bytes]:
    """The topic and its payload, if the site asks for them."""
    if not site.mqtt.home_assistant:
        return {}
    root, components = topics.root_of(site), dict[str, dict[str, Any]]()
    for zone, config in site.zones.items():
        for field, name, unit, decimals in SENSORS:
            components[_id(site.name, zone, field)] = {
                "platform": "sensor",
                "name": f"{zone} {name}",
                "state_topic": f"{root}/{topics.READING.format(zone=zone)}",
                "value_template": f"{{{{ value_json.{field} }}}}",  # null comes out as None, which it shows as unknown
                "unit_of_measurement": unit,
                "suggested_display_precision": decimals,
                "state_class": "measurement",
                "expire_after": EXPIRE_S,
            }
        for kind in ("pressure", "density", "blind", *["sway"] * bool(config.faces)):
            components[_id(site.name, zone, kind)] = {
                "platform": "binary_sensor",
                "name": f"{zone} {kind} alert",
                "state_topic": (topic := f"{root}/{topics.ALERT.format(zone=zone, kind=kind)}"),
                "json_attributes_topic": topic,
                "value_template": "{{ value_json.state }}",
                "payload_on": "firing",
                "payload_off": "resolved",
            }
    device = _id(site.name, site.area or "")
    config_ = {
        "device": {"identifiers": [device], "name": " ".join(filter(None, [site.name, site.area]))},
        "origin": {"name": "crowdbaro", "sw_version": version("crowdbaro")},
        "availability_topic": f"{root}/{topics.status_of(site)}",
        "components": {key: component | {"unique_id": key} for key, component in components.items()},
    }
    return {f"homeassistant/device/{device}/config": to_json(config_)}


def _id(*names: str) -> str:
    """Its ids are ASCII letters and digits, and our names need not be."""
    return "crowdbaro_" + hashlib.sha256("/".join(names).encode()).hexdigest()[:16]
