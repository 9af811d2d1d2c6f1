"""Commands of the train extra."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crowdbaro.cli.console import progress_bar
from crowdbaro.core.errors import InputError


def train(
    recipe: Annotated[Path, Argument(help="A recipe file, such as models/csrnet-lite.toml.")],
    data: Annotated[Path, Option(help="The folder that the recipe's data paths start from.")],
    out: Annotated[Path, Option(help="The run's folder. A stopped run resumes from it.")],
    start_from: Annotated[Path | None, Option("--from", help="Start from these trained weights.")] = None,
    workers: Annotated[int, Option(min=0, help="Processes that load pictures; a GPU needs several.")] = 0,
) -> None:
    """Train a counting network."""
    _need_extra()
    from crowdbaro.config.toml import read_toml
    from crowdbaro.training import trainer
    from crowdbaro.training.recipe import Recipe

    plan = read_toml(recipe, Recipe)
    with progress_bar("Training", plan.steps) as show:
        for step in trainer.train(plan, data, out, start_from, workers):
            show(step)
    print(f"The best weights are in {out / 'best.safetensors'}")


def export(
    weights: Annotated[Path, Argument(help="A best.safetensors that `train` wrote.")],
    out: Annotated[Path, Option(help="The ONNX file to write.")],
) -> None:
    """Turn trained weights into a model file for `count` and the service."""
    _need_extra()
    from crowdbaro.training.export import export
    from crowdbaro.training.weights import load_weights

    export(load_weights(weights), out)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")


def _need_extra() -> None:
    if missing := [name for name in ("torch", "onnxscript", "safetensors", "huggingface_hub") if not find_spec(name)]:
        raise InputError(f"this needs the train extra, and {missing[0]} is missing: pip install '.[train]'")
