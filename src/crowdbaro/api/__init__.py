"""crowdbaro from Python. docs/python.md has examples. Other modules may change between releases, and this won't."""

from crowdbaro.api.live import watch
from crowdbaro.api.measuring import Count, Result, TrajectoryTable, analyze, count, pressure
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.readings import LineReading, ZoneReading
from crowdbaro.messages.types import EventMessage, ReadingMessage, Update
from crowdbaro.models.loading import load_model
from crowdbaro.models.model import DensityModel, ModelInfo

__all__ = [
    "AlertEvent",
    "Count",
    "DensityModel",
    "EventMessage",
    "InputError",
    "LineReading",
    "ModelInfo",
    "ReadingMessage",
    "Result",
    "Site",
    "TrajectoryTable",
    "Update",
    "ZoneReading",
    "analyze",
    "count",
    "load_model",
    "pressure",
    "watch",
]
