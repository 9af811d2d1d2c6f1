"""The site file's `[receivers]` tables: who gets alerts, beside the broker."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from crowdbaro.config.secrets import WithPassword
from crowdbaro.core.events import Kind, Level

MAX_RECEIVERS = 100
WAYS = ("webhook", "cap", "apprise")
PASSWORD = "{password}"


def _check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("expected http://... or https://...")
    return url


Url = Annotated[str, AfterValidator(_check_url)]


class Receiver(WithPassword):
    webhook: Url | None = Field(default=None, repr=False)
    cap: Url | None = Field(default=None, repr=False)
    apprise: str | None = Field(default=None, repr=False)
    ca_file: str | None = None
    zones: Annotated[list[str], Field(min_length=1)] | None = None
    kinds: Annotated[list[Kind], Field(min_length=1)] | None = None
    level: Level = "warning"  # the lowest that it is told of

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_password = bool(self.password_env or self.password_file)
        if sum(bool(getattr(self, way)) for way in WAYS) != 1:
            raise ValueError("give one of webhook, cap and apprise")
        if self.webhook and not has_password:
            raise ValueError("a webhook is signed, so it needs its secret in password_env or password_file")
        if self.apprise and has_password != (PASSWORD in self.apprise):
            raise ValueError(f"{PASSWORD} in the URL and password_env or password_file go together")
        if self.apprise and self.ca_file:
            raise ValueError("ca_file goes with webhook or cap")
        return self
