"""Read a TOML file into a checked model, and say what is wrong in the file's own terms."""

import difflib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import ErrorDetails

from crowdbaro.config.text import read_text
from crowdbaro.core.errors import InputError

MAX_BYTES = 4_000_000
MAX_PROBLEMS_SHOWN = 10


class Table(BaseModel):
    """A TOML table. A mistyped key is refused, since ignoring it would leave a default in force unnoticed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        unknown = [key for key in given if key not in cls.model_fields] if isinstance(given, dict) else []
        if not unknown:
            return check(given)
        problems: list[Any] = []
        for key in unknown[:MAX_PROBLEMS_SHOWN]:
            near = difflib.get_close_matches(key[:100].lower(), cls.model_fields, n=1)
            hint = f"did you mean '{near[0]}'?" if near else f"the keys here are {', '.join(cls.model_fields)}"
            cause = ValueError(f"unknown key {key[:100]!r}; {hint}")
            problems.append({"type": "value_error", "loc": (), "input": None, "ctx": {"error": cause}})
        try:  # and whatever else is wrong here, but for a key that is missing only because it was mistyped
            check({key: value for key, value in given.items() if key in cls.model_fields})
        except ValidationError as error:
            problems += [
                each for each in error.errors() if each["loc"] and (each["type"], len(each["loc"])) != ("missing", 1)
            ]
        raise ValidationError.from_exception_data(cls.__name__, problems, hide_input=True)


T = TypeVar("T", bound=Table)


def read_toml(path: Path, model: type[T]) -> T:
    return checked(parse_toml(read_text(path, MAX_BYTES), path), model, path)


def parse_toml(text: str, name: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{name}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{name}: brackets are nested too deeply") from None


def checked(given: object, model: type[T], name: object, context: object = None) -> T:
    try:
        return model.model_validate(given, context=context)
    except ValidationError as error:
        raise InputError("\n".join(f"{name}: {line}" for line in describe_problems(error.errors()))) from None


def describe_problems(problems: Sequence[ErrorDetails]) -> list[str]:
    return [_describe(problem) for problem in problems[:MAX_PROBLEMS_SHOWN]]


def _describe(problem: ErrorDetails) -> str:
    steps = [step for step in problem["loc"] if step != "[key]"]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    cause = "missing" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
