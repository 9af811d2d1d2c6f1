"""Ask a running service for a drill, and see it as far as the broker."""

import json
import time
import urllib.error
import urllib.request
from typing import Any

from crowdbaro.config.sources import redacted
from crowdbaro.core.errors import InputError

CONFIRM_S = 5.0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """The token must go nowhere but to the address that was given."""


def send_drill(address: str, token: str | None, site: str | None, drill: dict[str, Any]) -> str:
    """What happened, in words. Raises InputError if the drill didn't get through."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), _NoRedirects)
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token.strip()}"} if token else {})

    def call(path: str, body: object = None) -> Any:
        try:
            data = None if body is None else json.dumps(body).encode()
            with opener.open(urllib.request.Request(address.rstrip("/") + path, data, headers), timeout=10) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            is_ours = error.headers.get_content_type() == "application/json"
            raise InputError(f"{redacted(address)}: {json.load(error).get('detail') if is_ours else error}") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "reason", type(error).__name__)
            raise InputError(
                f"no service answers at {redacted(address)}: {cause}. Start `crowdbaro run` first"
            ) from None

    if site and (running := call("/api/state").get("site")) != site:
        raise InputError(f"{redacted(address)} runs the site '{running}', not '{site}'; give its --port or --url")
    event, deadline_s = call("/api/drills", drill), time.monotonic() + CONFIRM_S
    sent = f"DRILL {event['id']} for {event['zone']} is event {event['sequence']}"
    while time.monotonic() < deadline_s:
        time.sleep(0.25)
        if (state := call("/api/state"))["store_problem"]:
            raise InputError(f"{sent}, but the disk can't be written: {state['store_problem']}")
        late = [f"{each['name']} ({each['problem'] or 'slow'})" for each in state["receivers"] if each["waiting"]]
        if not (state["undelivered"] or late):
            others = " So has each receiver that it is for." * bool(state["receivers"])
            ends = f"It ends in {drill['seconds']:g} s."
            return f"{sent}. It is on disk and on the screens, and the broker has it.{others} {ends}"
    if not state["undelivered"]:
        raise InputError(f"{sent}, and the broker has it, but these receivers don't: {', '.join(late)}")
    raise InputError(f"{sent}, but the broker hasn't confirmed it, so no subscriber has it yet")
