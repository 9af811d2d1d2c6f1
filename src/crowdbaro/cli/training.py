"""Commands that make models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crowdbaro.cli.console import progress_bar
from crowdbaro.cli.options import Engine, Model, Port, need_train_extra, on_interrupt, open_model
from crowdbaro.core.errors import InputError


def train(
    data: Annotated[Path, Option(help="The folder that the recipe's data paths start from, or your own labels.")],
    out: Annotated[Path, Option(help="The run's folder. A stopped run resumes from it.")],
    recipe: Annotated[Path | None, Argument(help="A recipe file. Without one, --from is tuned on --data.")] = None,
    start_from: Annotated[str | None, Option("--from", help="A shipped model's name, or a best.safetensors.")] = None,
    steps: Annotated[int | None, Option(min=1, help="In place of the recipe's.")] = None,
    workers: Annotated[int, Option(min=0, help="Processes that load pictures; a GPU needs several.")] = 0,
) -> None:
    """Train a counting network."""
    need_train_extra()
    from crowdbaro.config.toml import read_toml
    from crowdbaro.training import trainer
    from crowdbaro.training.recipe import Recipe, fine_tuning
    from crowdbaro.training.weights import load_weights, weights_file

    start = load_weights(weights_file(start_from)) if start_from else None
    if recipe:
        plan = read_toml(recipe, Recipe)
    elif start:
        plan = fine_tuning(start.name)
    else:
        raise InputError("name a recipe, or tune a trained model with --from csrnet-lite")
    plan = plan.model_copy(update={"steps": steps or plan.steps})
    with progress_bar("Training", plan.steps) as show:
        for step in trainer.train(plan, data, out, start, workers):
            show(step)
    print(f"The model is {out / 'model.onnx'}, and its curves are in {out / 'curves.png'}")


def export(
    weights: Annotated[
        Path, Argument(help="A best.safetensors, the usual CSRNet checkpoint, or a plain ONNX network.")
    ],
    out: Annotated[Path, Option(help="The ONNX file to write.")],
    label_scale: Annotated[
        float, Option(min=1e-6, help="What another trainer multiplied its targets by, often 100.")
    ] = 1,
) -> None:
    """Turn trained weights into a model file."""
    need_train_extra()
    from crowdbaro.training.export import export

    export(weights, out, label_scale)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")


def label(
    folder: Annotated[Path, Argument(help="A folder of pictures. Labels go into jsons/ within it.")],
    port: Port = 8081,
    model: Model = "csrnet-lite",
    engine: Engine = "auto",
) -> None:
    """Label heads in a browser, starting from the model's points."""
    stop = on_interrupt()
    from crowdbaro.runtime.http import Listener, serving
    from crowdbaro.training.label.app import Desk, label_app

    with serving(label_app(Desk(folder, open_model(model, engine))), Listener(port)) as page:
        print(f"Page: {page}   Labels are saved as you go. Ctrl+C stops.", flush=True)
        stop.wait()
