"""The site file's `[mqtt]` table."""

import ipaddress
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, model_validator

from crowdbaro.config.secrets import WithPassword
from crowdbaro.config.values import Name
from crowdbaro.core.errors import InputError


@dataclass(frozen=True)
class Target:
    """A broker, and how to get into it."""

    host: str
    port: int
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    client_id: str | None = None

    @property
    def address(self) -> str:
        return f"mqtt{'s' * bool(self.tls)}://{self.host}:{self.port}"


def _check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.port != 0 and "@" not in parts.path
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(
            "expected mqtt://[user:password@]host[:port] or mqtts://..., with the password percent-encoded"
        )
    return url


class Mqtt(WithPassword):
    url: Annotated[str, AfterValidator(_check_url)] | None = Field(default=None, repr=False)
    listen: Annotated[str, AfterValidator(lambda address: str(ipaddress.IPv4Address(address)))] = "127.0.0.1"
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    acknowledgers: Annotated[list[Name], Field(max_length=100)] = []
    home_assistant: bool = False

    def target(self, folder: Path) -> Target | None:
        """None for the embedded broker. Raises InputError, starting with the key."""
        password = self.password(folder)
        if not self.url:
            return None
        parts = urlsplit(self.url)
        tls = self._tls(folder) if parts.scheme == "mqtts" else None
        user, password = parts.username and unquote(parts.username), password or unquote(parts.password or "")
        return Target(parts.hostname or "", parts.port or (8883 if tls else 1883), user, password, tls)

    def _tls(self, folder: Path) -> ssl.SSLContext:
        key = "ca_file"
        try:
            context = ssl.create_default_context(cafile=self.ca_file and folder / self.ca_file)
            if self.cert_file:
                key = "cert_file and key_file"
                # With no password to give, OpenSSL would stop and ask for one.
                context.load_cert_chain(folder / self.cert_file, self.key_file and folder / self.key_file, password="")
        except OSError as error:
            cause = "not PEM, locked, or not a pair" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"{key}: {cause}") from None
        return context

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_password = self.password_env or self.password_file
        if (self.ca_file or self.cert_file or self.key_file) and not (self.url or "").lower().startswith("mqtts:"):
            raise ValueError("certificates go with a url that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file goes with cert_file")
        if self.url and "listen" in self.model_fields_set:
            raise ValueError("give url or listen, not both: listen is for the embedded broker")
        if self.url and has_password and not urlsplit(self.url).username:
            raise ValueError("a password needs a user, as in mqtt://user@host")
        if not (has_password or ipaddress.ip_address(self.listen).is_loopback):
            raise ValueError("beyond loopback the embedded broker needs password_env or password_file")
        if self.acknowledgers and not ipaddress.ip_address(self.listen).is_loopback:
            raise ValueError("the embedded broker can't tell its clients apart, so acknowledgers need a url")
        return self
