"""The public messages as JSON Schemas and as an AsyncAPI 3 document, made from their types."""

import json
import re
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from crowdbaro.messages.commands import Acknowledge, Reply
from crowdbaro.messages.types import EventMessage, LineMessage, ReadingMessage
from crowdbaro.mqtt import topics

TYPES: dict[str, Any] = {
    "reading": ReadingMessage,
    "line": LineMessage,
    "event": EventMessage,
    "acknowledge": Acknowledge,
    "reply": Reply,
}
TEXTS = {"status": {"type": "string", "enum": ["online", "offline"]}, "removed": {"type": "string", "maxLength": 0}}
PARAMETERS = {
    "site": "The site's name",
    "zone": "A zone's name. An alert about a service itself has `site`, `area NAME` or `hub`",
    "kind": "The alert's kind",
    "line": "A line's name",
    "area": "An area's name",
    "client": "One of the site's `mqtt.acknowledgers`",
}


class Topic(NamedTuple):
    address: str
    messages: tuple[str, ...]
    summary: str
    qos: int = 0
    retain: bool = False
    action: Literal["send", "receive"] = "send"  # the service's


TOPICS = {
    "status": Topic(topics.STATUS, ("status",), "Whether the site is watched. It is also the last will.", 1, True),
    "areaStatus": Topic(topics.AREA_STATUS, ("status",), "The same for one area of a divided site.", 1, True),
    "events": Topic(topics.EVENTS, ("event",), "Every change to an alert, in order, at least once.", 1),
    "alert": Topic(
        topics.ALERT, ("event", "removed"), "An alert's last event. Empty when its zone is removed.", 1, True
    ),
    "reading": Topic(topics.READING, ("reading",), "A zone's figures. Believe them only until `valid_until`."),
    "line": Topic(topics.LINE, ("line",), "The flow over a line."),
    "acknowledge": Topic(topics.ACKNOWLEDGE, ("acknowledge",), "Acknowledge an alert.", action="receive"),
    "acknowledged": Topic(topics.ACKNOWLEDGED, ("reply",), "What came of that."),
}


def documents() -> dict[str, str]:
    """Each file's text, by its name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    files = {f"{name}.schema.json": dialect | _schema(name, "#/$defs/{model}") for name in TYPES}
    return {
        name: json.dumps(content, indent=1, ensure_ascii=False) + "\n"
        for name, content in (files | {"asyncapi.json": _asyncapi()}).items()
    }


def _schema(name: str, reference: str) -> dict[str, Any]:
    return TypeAdapter(TYPES[name]).json_schema(ref_template=reference)


def _asyncapi() -> dict[str, Any]:
    schemas: dict[str, Any] = dict(TEXTS)
    for name in TYPES:
        schemas[name] = _schema(name, "#/components/schemas/{model}")
        schemas |= schemas[name].pop("$defs", {})
    channels, operations = {}, {}
    for name, topic in TOPICS.items():
        address = f"{topics.ROOT}/{topic.address}"
        channels[name] = {
            "address": address,
            "parameters": {each: {"description": PARAMETERS[each]} for each in re.findall(r"{(\w+)}", address)},
            "messages": {each: {"$ref": f"#/components/messages/{each}"} for each in topic.messages},
        }
        operations[name] = {
            "action": topic.action,
            "summary": topic.summary,
            "channel": {"$ref": f"#/channels/{name}"},
            "bindings": {"mqtt": {"qos": topic.qos, "retain": topic.retain}},
        }
    messages = {
        name: {
            "contentType": "text/plain" if name in TEXTS else "application/json",
            "payload": {"$ref": f"#/components/schemas/{name}"},
        }
        for name in (*TEXTS, *TYPES)
    }
    about = "Metres, seconds, people/m², and 1/s² for pressure. An unknown value is null, and never 0."
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "crowdbaro", "version": version("crowdbaro"), "description": about},
        "servers": {"embedded": {"host": "127.0.0.1:1883", "protocol": "mqtt", "protocolVersion": "3.1.1"}},
        "channels": channels,
        "operations": operations,
        "components": {"messages": messages, "schemas": schemas},
    }
