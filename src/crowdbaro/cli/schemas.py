"""The command that describes the messages to other programs."""

from pathlib import Path
from typing import Annotated

from typer import Option


def schemas(out: Annotated[Path, Option(help="The folder to write into.")]) -> None:
    """Write the AsyncAPI document, and a JSON Schema for each message."""
    from crowdbaro.mqtt.asyncapi import documents

    out.mkdir(parents=True, exist_ok=True)
    for name, text in documents().items():
        (out / name).write_text(text, "utf-8")
        print(out / name)
