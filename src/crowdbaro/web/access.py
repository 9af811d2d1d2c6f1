"""Who is asking, and whether they may."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field
from starlette.requests import HTTPConnection

from crowdbaro.store.accounts import PASSWORD_LENGTHS, SESSION_S, Accounts, Role
from crowdbaro.web.guard import Allowance

COOKIE = "crowdbaro"
FAILURES_PER_S, FAILURES_AT_ONCE = 0.1, 10  # of signing in, from one address
ROLES = get_args(Role)


@dataclass(frozen=True)
class Person:
    name: str | None  # None where there is no login
    role: Role
    zones: tuple[str, ...] = ()  # a steward's

    def sees(self, zone: str) -> bool:
        return not self.zones or zone in self.zones


class Credentials(BaseModel):
    name: Annotated[str, Field(max_length=64)]
    password: Annotated[str, Field(max_length=PASSWORD_LENGTHS[1])]


class Access:
    def __init__(self, accounts: Accounts | None) -> None:
        """Without `accounts`, whoever reaches the page may do anything."""
        self._accounts = accounts

    def person(self, connection: HTTPConnection) -> Person | None:
        if not (accounts := self._accounts):
            return Person(None, "admin")
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        name = (
            accounts.by_token(token)
            if scheme.lower() == "bearer"
            else accounts.by_session(connection.cookies.get(COOKIE, ""))
        )
        account = accounts.all.get(name or "")
        return Person(name, account.role, tuple(account.zones)) if account else None

    def needs(self, role: Role, stewards: bool = False) -> Callable[[Request], Coroutine[Any, Any, Person]]:
        """Only routes that keep to a steward's zones are open to `stewards`."""

        async def allowed(request: Request) -> Person:
            if not (person := self.person(request)):
                raise HTTPException(401, "sign in, or send an API token", {"WWW-Authenticate": "Bearer"})
            if ROLES.index(person.role) < ROLES.index(role):
                raise HTTPException(403, f"that takes the {role} role")
            if person.zones and not stewards:
                raise HTTPException(403, "this account sees only its own zones")
            return person

        return allowed

    def routes(self) -> APIRouter:
        router, failures, one_at_a_time = (
            APIRouter(tags=["Access"]),
            Allowance(FAILURES_PER_S, FAILURES_AT_ONCE),
            CapacityLimiter(1),
        )

        @router.post("/api/session", status_code=204)
        async def sign_in(credentials: Credentials, request: Request, response: Response) -> None:
            """Sign in, and get a cookie. A program sends `Authorization: Bearer TOKEN` instead."""
            if not self._accounts:
                return
            if not failures.spend(client := request.client.host if request.client else ""):
                raise HTTPException(429, "too many wrong tries; wait a minute")
            # Hashing takes a core for a moment, and the cameras need the others.
            session = await to_thread.run_sync(
                self._accounts.signed_in, credentials.name, credentials.password, limiter=one_at_a_time
            )
            if not session:
                raise HTTPException(401, "the name or the password is wrong")
            failures.spend(client, -1)
            response.set_cookie(COOKIE, session, SESSION_S, secure=True, httponly=True, samesite="strict")

        @router.delete("/api/session", status_code=204)
        async def sign_out(response: Response) -> None:
            """Forget this browser's cookie."""
            response.delete_cookie(COOKIE, secure=True, httponly=True, samesite="strict")

        return router
