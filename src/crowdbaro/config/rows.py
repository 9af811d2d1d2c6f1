"""Rows of numbers in text, as programs write them and as spreadsheets save them."""

import io
import math
import re
from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.errors import InputError

MAX_LINES = 50_000_000
MAX_LINE_LENGTH = 4096
MAX_LIST_LENGTH = 10_000_000  # characters in a line that lists a picture's heads
MAX_HEADER_LINES = 1000


def read_rows(file: IO[bytes], name: object, columns: Mapping[str, str]) -> tuple[str, Array]:
    """The text above the first row, and the rows.

    `columns` maps each column's name to a pattern for its headings. They are taken in order, unless a heading line
    names them all.
    """
    header: list[str] = []
    values, order, width = array("d"), list(range(len(columns))), 0
    for number, line in _lines(file, name):
        cells = _cells(line)
        try:
            row = [float(cells[column]) for column in order]
            # A row that is wider than the first is most likely decimal commas between commas.
            width = width or len(cells)
            if len(cells) > width and any(cells[width:]):
                raise ValueError
        except (ValueError, IndexError):
            row = [math.nan]
        if math.isfinite(sum(row)):
            values.extend(row)
        elif not any(cells) or (values and cells[0].startswith("#")):
            continue
        elif values or _looks_like_a_row(cells, len(columns)) or len(header) > MAX_HEADER_LINES:
            raise InputError(
                f"{name}: line {number}: expected numbers for {', '.join(columns)}, not {line.strip()[:60]!r}"
            )
        else:
            header.append(line.lower())
            order = column_order(header[-1], columns) or order
    return "".join(header), np.frombuffer(values).reshape(-1, len(columns))


def read_pixels(file: IO[bytes]) -> Array:
    header, rows = read_rows(file, "standard input", {"u": "u", "v": "v"})
    if header and not len(rows):
        raise InputError(f"standard input: line 1: expected numbers for u, v, not {header.splitlines()[0][:60]!r}")
    return rows


def numbered_rows(path: Path) -> Iterator[tuple[int, Array]]:
    """Each line's number and values, where a line is a picture's id and any amount of numbers."""
    started = False
    with path.open("rb") as file:
        for number, line in _lines(file, path, MAX_LIST_LENGTH):
            cells = _cells(line)
            while cells and not cells[-1]:
                cells.pop()
            started = started or bool(cells and cells[0][:1].isdigit())
            if not (started and cells) or cells[0].startswith("#"):
                continue
            try:
                values = np.array([cells[0].lower().removesuffix(".jpg"), *cells[1:]], float)
            except ValueError:
                values = np.array([np.nan])
            if not np.isfinite(values).all():
                raise InputError(f"{path}: line {number}: expected an id and numbers, not {line.strip()[:60]!r}")
            yield number, values


def _cells(line: str) -> list[str]:
    """Where semicolons, tabs or spaces part the cells, a comma within one is a decimal mark."""
    line = line.replace('"', "")
    if ";" in line or "\t" in line:
        return [cell.strip() for cell in line.lstrip(";\t ").replace(",", ".").replace(";", "\t").split("\t")]
    if "," not in line or re.search(r"\d +[-+\d]", line):
        return line.replace(",", ".").split()
    return [cell.strip() for cell in line.lstrip(", ").split(",")]


def _looks_like_a_row(cells: list[str], columns: int) -> bool:
    """A first row with one spoilt cell must not be skipped as a title."""
    numbers = [bool(re.fullmatch(r"[-+]?[\d.]*\d", cell)) for cell in cells[:columns]]
    return numbers[0] or (sum(numbers) == columns - 1 and cells[0] != "#")


def column_order(line: str, columns: Mapping[str, str]) -> list[int] | None:
    line = line.replace('"', "").lstrip("#,;\t ")
    headings = [cell.strip() for cell in re.split(r"[,;\t]" if re.search(r"[,;\t]", line) else r" +(?![(\[ ])", line)]
    found = [
        [index for index, heading in enumerate(headings) if re.match(f"({pattern})(?![a-z])", heading)]
        for pattern in columns.values()
    ]
    return [indices[0] for indices in found] if all(found) else None


def _lines(file: IO[bytes], name: object, longest: int = MAX_LINE_LENGTH) -> Iterator[tuple[int, str]]:
    text = io.TextIOWrapper(file, "utf-8-sig")
    try:
        for number, line in enumerate(iter(lambda: text.readline(longest), ""), 1):
            if len(line) == longest or number > MAX_LINES:
                raise InputError(
                    f"{name}: line {number}: past the limit of {longest} characters or {MAX_LINES:,} lines"
                )
            yield number, line
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from None
