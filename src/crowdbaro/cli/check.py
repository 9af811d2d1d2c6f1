"""The command that checks a site file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crowdbaro.core.errors import InputError


def check(
    site: Annotated[Path, Argument(help="The site file.")],
    connect: Annotated[bool, Option("--connect", help="Also fetch a frame from each live camera.")] = False,
) -> None:
    """List every problem of a site file."""
    from crowdbaro.pipeline.inspection import problems_of
    from crowdbaro.receivers.channels import channels

    if problems := problems_of(site, connect, [channels]):
        raise InputError("\n".join([f"{len(problems)} problem{'s' * (len(problems) > 1)}", *problems]))
    print(f"{site}: no problem found")
