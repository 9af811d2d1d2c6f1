"""What people and programs ask of the live service, over HTTP or MQTT."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from crowdbaro.core.events import Level
from crowdbaro.messages.types import EventMessage

MAX_SHELF_MINUTES = 60


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)


class Signed(Body):
    by: Annotated[str, Field(max_length=64, description="Who. Over HTTP, an account's name overrules it.")] = ""


class Acknowledgement(Signed):
    note: Annotated[str, Field(max_length=500)] = ""
    level: Annotated[Level | None, Field(description="The level that was seen. If it has risen since, this fails.")] = (
        None
    )


class Shelving(Signed):
    reason: Annotated[str, Field(min_length=1, max_length=500)]
    minutes: Annotated[float, Field(gt=0, le=MAX_SHELF_MINUTES)] = 15


class Rehearsal(Body):
    zone: Annotated[str | None, Field(max_length=64, description="The site's first, if none is named.")] = None
    level: Level = "warning"
    seconds: Annotated[float, Field(gt=0, le=600)] = 30


class Request(Body):
    request: Annotated[str | None, Field(max_length=64, description="Any text. The reply repeats it.")] = None


class AboutAlert(Request):
    alert: Annotated[str, Field(max_length=64, description="The alert's id.")]


class Acknowledge(Acknowledgement, AboutAlert):
    action: Literal["acknowledge"] = "acknowledge"


class Shelve(Shelving, AboutAlert):
    action: Literal["shelve"] = "shelve"


class Unshelve(AboutAlert):
    action: Literal["unshelve"] = "unshelve"


class Drill(Rehearsal, Request):
    action: Literal["drill"] = "drill"


Command = Annotated[Acknowledge | Shelve | Unshelve | Drill, Field(discriminator="action")]


@dataclass(frozen=True)
class Reply:
    """What came of a command."""

    request: str | None
    error: str | None
    event: EventMessage | None  # the alert's state afterwards
