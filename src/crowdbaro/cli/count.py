"""The command that counts pictures and videos."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from crowdbaro.cli.console import complain, progress_bar
from crowdbaro.cli.options import Engine, Model, open_model
from crowdbaro.core.errors import InputError

if TYPE_CHECKING:
    from crowdbaro.pipeline.stills import Counted


def count(
    images: Annotated[list[Path], Argument(help="Pictures, videos, or folders of them.")],
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each picture.")] = False,
    model: Model = "csrnet-lite",
    engine: Engine = "auto",
    points: Annotated[bool, Option("--points", help="Find each head too, for the JSON and the drawings.")] = False,
    draw: Annotated[Path | None, Option(help="Write each picture with its heat map into this folder.")] = None,
    every: Annotated[float, Option(min=0.01, max=3600, help="Seconds between a video's counted frames.")] = 1,
) -> None:
    """Count the people in pictures and videos."""
    from crowdbaro.pipeline.stills import count_files, files_in

    paths, failed = files_in(images), False
    position = {path: index for index, path in enumerate(paths, 1)}
    if draw:
        draw.mkdir(parents=True, exist_ok=True)
    results = count_files(open_model(model, engine), paths, every, points, draw is not None)
    alike = len({path.name for path in paths}) < len(paths)
    with progress_bar("Counting", len(paths)) as show:
        for result in results:
            if isinstance(result, InputError):
                complain(result)
                failed = True
                continue
            moment = "" if result.t_s is None else f"@{result.t_s:.2f}s"
            print(_as_json(result) if as_json else f"{result.count:9.1f}  {result.path}{moment}")
            if draw and result.jpeg:
                prefix = f"{position[result.path]}-" if alike else ""
                (draw / f"{prefix}{result.path.name}{moment}.heat.jpg").write_bytes(result.jpeg)
            show(position[result.path])
    if failed:
        raise Exit(1)


def _as_json(result: "Counted") -> str:
    moment = {} if result.t_s is None else {"t_s": round(result.t_s, 3)}
    points = {} if result.points is None else {"points": result.points.round(1).tolist()}
    return json.dumps({"image": str(result.path), **moment, "count": round(result.count, 2), **points})
