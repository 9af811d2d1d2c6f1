"""Commands that look into data sets."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from crowdbaro.cli.console import complain, progress_bar
from crowdbaro.cli.options import need_train_extra
from crowdbaro.core.errors import InputError

EXAMPLES = 3
app = Typer(help="Look into data sets.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def check(
    folder: Annotated[Path, Argument(help="A data set.")],
    show_all: Annotated[bool, Option("--all", help="Name every file, and not just the first few.")] = False,
) -> None:
    """Say what is missing or odd. Exits with 1 if anything would stop training."""
    from crowdbaro.models.counting import in_parallel
    from crowdbaro.training.data.check import check_sample, check_splits
    from crowdbaro.training.data.datasets import open_datasets

    found: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for dataset in open_datasets(folder):
        findings = list(check_splits(dataset))
        for name, samples in dataset.splits.items():
            heads = 0
            with progress_bar(name, len(samples)) as show:
                for done, (count, own) in enumerate(in_parallel(check_sample, samples), 1):
                    heads += count
                    findings += own
                    show(done)
            print(f"{dataset.folder} ({dataset.layout}), {name}: {len(samples)} pictures, {heads} labelled heads")
        for finding in findings:
            found[finding.broken, finding.kind].append(finding.detail)
    for (broken, kind), details in sorted(found.items(), reverse=True):
        print(
            f"{'Broken' if broken else 'Odd'}: {kind} ({len(details)})",
            *details[: None if show_all else EXAMPLES],
            sep="\n  ",
        )
    if any(broken for broken, _ in found):
        raise Exit(1)


@app.command()
def targets(
    folder: Annotated[Path, Argument(help="A data set.")],
    out: Annotated[Path, Option(help="The folder for a float TIFF of each labelled picture.")],
    sigma: Annotated[
        float | None, Option(min=0.1, help="A fixed kernel, in pixels. [default: geometry-adaptive]")
    ] = None,
    stride: Annotated[int, Option(min=1, help="Pixels to a cell; the networks give 8.")] = 8,
) -> None:
    """Write the density maps that the labels stand for. Each sums to its head count."""
    from crowdbaro.training.data.datasets import open_datasets
    from crowdbaro.training.data.targets import write_target

    datasets = open_datasets(folder)
    jobs = [
        (sample, out / (each.folder.name if len(datasets) > 1 else "") / name / f"{sample.picture.stem}.tiff")
        for each in datasets
        for name, samples in each.splits.items()
        for sample in samples
        if sample.labelled
    ]
    with progress_bar("Writing", len(jobs)) as show:
        for done, (sample, path) in enumerate(jobs, 1):
            write_target(sample, path, stride, sigma)
            show(done)
    print(f"Wrote {len(jobs)} maps under {out}")


@app.command()
def duplicates(
    folders: Annotated[list[Path], Argument(help="Folders of pictures, compared within and between.")],
    cut: Annotated[float, Option(min=0, help="The distance under which two pictures are near copies.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each pair.")] = False,
) -> None:
    """Find near copies, by the distance between VGG-16's features."""
    need_train_extra()
    from crowdbaro.models.pictures import pictures_in, read_picture
    from crowdbaro.training.data.duplicates import Sketcher, near_pairs

    paths = list({path.resolve(): path for folder in folders for path in pictures_in(folder)}.values())
    sketch, sketches = Sketcher(), {}
    with progress_bar("Comparing", len(paths)) as show:
        for done, path in enumerate(paths, 1):
            try:
                sketches[str(path)] = sketch(read_picture(path))
            except InputError as error:
                complain(error)
            show(done)
    for a, b, distance in near_pairs(sketches, cut):
        print(json.dumps({"a": a, "b": b, "distance": round(distance, 3)}) if as_json else f"{distance:6.2f}  {a}  {b}")
    if len(sketches) < len(paths):
        raise Exit(1)
