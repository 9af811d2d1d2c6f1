"""Who may use the page and the API. The file holds only hashes, and a change to it applies at once."""

import base64
import hashlib
import hmac
import logging
import secrets
import time
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from crowdbaro.config.toml import Table, checked
from crowdbaro.config.values import Name
from crowdbaro.core.errors import InputError
from crowdbaro.store.files import replace_file

Role = Literal["viewer", "operator", "admin"]  # each may do all that the one before may
PASSWORD_LENGTHS = (10, 200)
SCRYPT = {"n": 2**14, "r": 8, "p": 5}  # one of OWASP's settings
SESSION_S = 7 * 86_400  # a wall screen must not sign itself out during a festival
log = logging.getLogger(__name__)


class Account(Table):
    role: Role
    zones: list[Name] = []  # a steward's; none means all
    password: str | None = Field(default=None, repr=False)  # salt and hash
    token: str | None = Field(default=None, repr=False)  # hash


class _File(Table):
    version: Literal[1] = 1
    secret: str = Field(default_factory=secrets.token_hex, repr=False)
    accounts: dict[Name, Account] = {}


class Accounts:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "accounts.json"
        self._stamp, self._file = self._stamped(), self._read()

    @property
    def all(self) -> dict[str, Account]:
        if (stamp := self._stamped()) != self._stamp:
            self._stamp = stamp
            try:
                self._file = self._read()
            except InputError as error:
                log.error("%s. The accounts from before stay in force.", error)
        return self._file.accounts

    def put(self, name: str, account: Account | None) -> None:
        """None removes it."""
        accounts = {key: value for key, value in (self.all | {name: account}).items() if value}
        stored = checked({"secret": self._file.secret, "accounts": accounts}, _File, "the account")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self._path, stored.model_dump_json(indent=1).encode())

    def signed_in(self, name: str, password: str) -> str | None:
        """A session, for a cookie. It ends when the account's password changes or the account goes."""
        account = self.all.get(name)
        stored = (account and account.password) or "00$"  # an unknown name takes as long as a known one
        if not hmac.compare_digest(hashed_password(password, stored.split("$")[0]), stored):
            return None
        return self._session(name, int(time.time() + SESSION_S))

    def by_session(self, session: str) -> str | None:
        try:
            name, ends, _ = base64.urlsafe_b64decode(f"{session}==").decode().rsplit("/", 2)
            sound = name in self.all and hmac.compare_digest(self._session(name, int(ends)).encode(), session.encode())
        except ValueError:
            return None
        return name if sound and int(ends) > time.time() else None

    def by_token(self, token: str) -> str | None:
        hashed = hashed_token(token)
        return next((name for name, each in self.all.items() if hmac.compare_digest(each.token or "", hashed)), None)

    def _session(self, name: str, ends: int) -> str:
        claim = f"{name}/{ends}"
        proof = hmac.new(self._file.secret.encode(), f"{claim}/{self.all[name].password}".encode(), "sha256")
        return base64.urlsafe_b64encode(f"{claim}/{proof.hexdigest()}".encode()).decode().rstrip("=")

    def _stamped(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_ino

    def _read(self) -> _File:
        try:
            return _File.model_validate_json(self._path.read_bytes()) if self._path.exists() else _File()
        except ValidationError:
            raise InputError(f"{self._path}: it is not as `crowdbaro user` wrote it") from None
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}") from None


def hashed_password(password: str, salt: str | None = None) -> str:
    salt = salt or secrets.token_hex(16)
    return f"{salt}${hashlib.scrypt(password.encode(errors='replace'), salt=salt.encode(), **SCRYPT).hex()}"


def hashed_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
