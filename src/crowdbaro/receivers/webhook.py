"""A POST that is signed as Standard Webhooks describes."""

import base64
import hmac
import time
from dataclasses import dataclass, field
from pathlib import Path

import requests

from crowdbaro.messages.types import EventMessage
from crowdbaro.receivers.routing import RefusedError, UndeliveredError

TIMEOUT_S = (5, 15)  # to connect, and to be answered
OBJECTIONS = (400, 409, 413, 415, 422)
ENCODED = "whsec_"
LEAST_KEY = 16  # bytes


def signing_key(secret: str) -> bytes:
    """Raises ValueError."""
    return base64.b64decode(f"{secret.removeprefix(ENCODED)}==") if secret.startswith(ENCODED) else secret.encode()


def message_id(event: EventMessage) -> str:
    return f"{event.id}-{event.sequence}"


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    key: bytes | None = field(repr=False)
    authority: Path | None

    def post(self, event: EventMessage, body: bytes, content_type: str) -> None:
        name, stamp = message_id(event), str(int(time.time()))
        headers = {"Content-Type": content_type, "webhook-id": name, "webhook-timestamp": stamp}
        if self.key:
            digest = hmac.digest(self.key, f"{name}.{stamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        trusted = str(self.authority) if self.authority else True
        try:  # The answer's body is never read, so no size or pace of it can hold the next alert up.
            with requests.post(
                self.url, body, headers=headers, timeout=TIMEOUT_S, verify=trusted, allow_redirects=False, stream=True
            ) as answer:
                status = answer.status_code
        except requests.exceptions.SSLError:
            raise UndeliveredError("its certificate isn't trusted") from None
        except requests.Timeout:
            raise UndeliveredError("it doesn't answer") from None
        except OSError:  # its own words would give the URL away
            raise UndeliveredError("it can't be reached") from None
        if not 200 <= status < 300:
            raise (RefusedError if status in OBJECTIONS else UndeliveredError)(f"it answers {status}")
