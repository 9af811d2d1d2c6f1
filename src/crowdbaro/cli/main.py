import io
import logging
import os
import sys
from collections.abc import Callable

import typer

from crowdbaro.cli import (
    analyze,
    areas,
    calibrate,
    check,
    count,
    data,
    live,
    locate,
    machine,
    review,
    schemas,
    scoring,
    training,
    users,
)
from crowdbaro.cli.console import complain
from crowdbaro.core.errors import InputError

app = typer.Typer(
    help="A barometer for crowds: density, motion and pressure from cameras, with alerts over MQTT.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, and a camera's address holds its password
    rich_markup_mode=None,
)
COMMANDS: list[Callable[..., None]] = [
    live.demo,
    live.setup,
    live.run,
    live.hub,
    areas.areas,
    live.drill,
    analyze.analyze,
    count.count,
    check.check,
    calibrate.calibrate,
    locate.locate,
    review.report,
    review.verify,
    review.tune,
    review.map_,
    schemas.schemas,
    machine.doctor,
    machine.bench,
    machine.compile_,
    training.train,
    training.export,
    training.label,
    scoring.evaluate,
    scoring.submit,
    scoring.score,
]
for command in COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(users.app, name="user")
app.add_typer(data.app, name="data")


def main() -> None:
    # Cameras run side by side, one core each. NumPy's own threads would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has a ²
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("crowdbaro").setLevel(logging.INFO)
    try:
        app(prog_name="crowdbaro")
    except InputError as error:
        complain(error)
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(1)
