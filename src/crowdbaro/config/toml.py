"""Read a TOML file into a checked model, and say what is wrong in the file's own terms."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from crowdbaro.core.errors import InputError

MAX_BYTES = 4_000_000
MAX_PROBLEMS_SHOWN = 10


class Table(BaseModel):
    """A TOML table. A mistyped key is refused, since ignoring it would leave a default in force unnoticed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := [key for key in given if key not in cls.model_fields]):
            near = difflib.get_close_matches(unknown[0].lower(), cls.model_fields, n=1)
            hint = f"did you mean '{near[0]}'?" if near else f"the keys here are {', '.join(cls.model_fields)}"
            raise ValueError(f"unknown key '{unknown[0]}'; {hint}")
        return given


T = TypeVar("T", bound=Table)


def read_toml(path: Path, model: type[T]) -> T:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1_000_000} MB")
        return model.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: brackets are nested too deeply") from None
    except ValidationError as error:
        problems = error.errors()[:MAX_PROBLEMS_SHOWN]
        raise InputError("\n".join(f"{path}: {_describe(problem)}" for problem in problems)) from None


def _describe(problem: ErrorDetails) -> str:
    steps = [step for step in problem["loc"] if step != "[key]"]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    cause = "missing" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
