"""Passwords that are kept out of the site file."""

import os
from pathlib import Path
from typing import Self

from pydantic import model_validator

from crowdbaro.config.text import read_text
from crowdbaro.config.toml import Table
from crowdbaro.core.errors import InputError

MAX_BYTES = 1000


class WithPassword(Table):
    password_env: str | None = None
    password_file: str | None = None

    def password(self, folder: Path) -> str | None:
        """Raises InputError, starting with the key, if it is named and isn't there."""
        if self.password_env and not os.environ.get(self.password_env):
            raise InputError("password_env: that environment variable is not set")  # it may be the password, mistakenly
        if not self.password_file:
            return os.environ[self.password_env] if self.password_env else None
        try:
            password = read_text(folder / self.password_file, MAX_BYTES).rstrip("\n")
        except InputError as error:
            raise InputError(f"password_file: {error}") from None
        if not password:
            raise InputError(f"password_file: {folder / self.password_file} is empty")
        return password

    @model_validator(mode="after")
    def _check_password(self) -> Self:
        if self.password_env and self.password_file:
            raise ValueError("give password_env or password_file, not both")
        return self
