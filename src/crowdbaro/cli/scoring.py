"""Commands that score models."""

import json
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crowdbaro.cli.console import progress_bar
from crowdbaro.cli.options import MODEL_HELP, Engine, Model, need_train_extra, open_model
from crowdbaro.core.errors import InputError


def evaluate(
    out: Annotated[Path, Option(help="The folder for results.json and report.html.")],
    data: Annotated[list[Path] | None, Argument(help="Data sets.")] = None,
    empty: Annotated[
        list[Path] | None, Option(help="A folder of pictures with nobody in them. May be repeated.")
    ] = None,
    model: Annotated[list[str] | None, Option(help=f"{MODEL_HELP} May be repeated. [default: csrnet-lite]")] = None,
    split: Annotated[
        str | None, Option(help="train, val or test. [default: the last of these that has labels]")
    ] = None,
    robustness: Annotated[bool, Option(help="Count blurred and darkened copies too.")] = True,
    engine: Engine = "auto",
) -> None:
    """Score models on labelled pictures, side by side."""
    need_train_extra()
    from crowdbaro.training.data.datasets import empty_scenes, open_datasets
    from crowdbaro.training.scoring.comparison import compare, write_report

    datasets = {str(each.folder): each.split(split) for folder in data or [] for each in open_datasets(folder)}
    datasets |= {str(folder): empty_scenes(folder).split() for folder in empty or []}
    if not datasets:
        raise InputError("name a data set, or a folder of empty scenes with --empty")
    models, done = {name: open_model(name, engine) for name in model or ["csrnet-lite"]}, count(1)
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Evaluating", len(models) * sum(map(len, datasets.values()))) as show:
        comparison = compare(models, datasets, robustness, lambda: show(next(done)))
    write_report(comparison, models, datasets, out)
    for name, by_model in comparison["results"].items():
        for title in comparison["ranking"]:
            print(
                "MAE {mae:7.2f}  RMSE {rmse:7.2f}  {images:5} pictures".format(**by_model[title]), title, name, sep="  "
            )
    print(f"The report is {out / 'report.html'}")


def submit(
    data: Annotated[Path, Argument(help="NWPU-Crowd's folder.")],
    out: Annotated[Path, Option(help="The folder for counts.txt and points.txt.")],
    split: Annotated[str, Option(help="test for the benchmark, or val to `score` it yourself.")] = "test",
    model: Model = "csrnet-lite",
    engine: Engine = "auto",
) -> None:
    """Write both of NWPU-Crowd's submission files."""
    from crowdbaro.training.data.datasets import open_dataset
    from crowdbaro.training.scoring.submission import write_submission

    samples = open_dataset(data).split(split)
    with progress_bar("Counting", len(samples)) as show:
        write_submission(open_model(model, engine), samples, out, show)
    print(f"Wrote {out / 'counts.txt'} and {out / 'points.txt'}")


def score(
    predictions: Annotated[Path, Argument(help="A submission file, of counts or of points.")],
    labels: Annotated[Path, Option(help="The benchmark's val_gt_loc.txt.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a submission as NWPU-Crowd's own scripts do."""
    from crowdbaro.training.scoring.submission import score

    figures = score(predictions, labels)
    if as_json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        print(
            f"{name:22}",
            *("-" if each is None else round(each, 4) for each in (value if isinstance(value, list) else [value])),
        )
