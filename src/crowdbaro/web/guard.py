"""What is refused before any route sees it: other web sites, floods and oversized bodies."""

import ipaddress
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

REQUESTS_PER_S, BURST = 300, 1500  # from one address
MAX_BODY = 4_000_000
MAX_UPLOADS = {"/api/setup/plan": 50_000_000, "/api/setup/video": 4_000_000_000}
MAX_CLIENTS = 10_000  # that are remembered


class Allowance:
    """A token bucket for each client."""

    def __init__(self, per_s: float, burst: float) -> None:
        self._per_s, self._burst = per_s, burst
        self._left: dict[str, tuple[float, float]] = {}

    def spend(self, client: str, amount: float = 1) -> bool:
        now_s = time.monotonic()
        left, then_s = self._left.pop(client, (self._burst, now_s))
        left = min(self._burst, left + (now_s - then_s) * self._per_s)
        self._left[client] = left - amount * (left >= amount), now_s
        if len(self._left) > MAX_CLIENTS:
            del self._left[next(iter(self._left))]
        return left >= amount


class Guard:
    def __init__(self, app: ASGIApp, names: set[str]) -> None:
        self._app, self._names, self._allowance = app, names, Allowance(REQUESTS_PER_S, BURST)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (refusal := self._refusal(scope, Headers(scope=scope))):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await JSONResponse({"detail": refusal[1]}, refusal[0], {"Connection": "close"})(scope, receive, send)

    def _refusal(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(host):
            return 400, "this is not a name of the service; add it with --host-name"
        # A link to the page may be followed from anywhere. Nothing else may come from another site.
        link = headers.get("sec-fetch-dest") == "document" and scope.get("method") == "GET" and scope["path"] == "/"
        foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if (foreign and not link) or (origin is not None and origin.lower().partition("://")[2] != host):
            return 403, "requests from other web sites are refused"
        if not self._allowance.spend((scope.get("client") or ("",))[0]):
            return 429, f"past the limit of {REQUESTS_PER_S} requests a second"
        if "transfer-encoding" in headers:
            return 411, "a body must state its length"
        if int(headers.get("content-length", 0)) > (limit := MAX_UPLOADS.get(scope["path"], MAX_BODY)):
            return 413, f"larger than the limit of {limit // 1_000_000} MB"
        return None

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it can't be served from a bare address of it."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
