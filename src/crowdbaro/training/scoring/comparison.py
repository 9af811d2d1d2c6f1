"""Several models on several data sets, as JSON and as one page."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from scipy.stats import rankdata

from crowdbaro.models.counting import density_map
from crowdbaro.models.drawing import drawn
from crowdbaro.models.model import DensityModel
from crowdbaro.training.data.datasets import Sample
from crowdbaro.training.scoring.evaluation import evaluate

WORST_CASES = 4
THUMBNAIL_PX = 560


def compare(
    models: Mapping[str, DensityModel],
    datasets: Mapping[str, Sequence[Sample]],
    spoilt: bool = True,
    done: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """`results[data set][model]`, and the models in order of their mean rank by MAE."""
    results = {
        name: {title: evaluate(model, samples, spoilt, done) for title, model in models.items()}
        for name, samples in datasets.items()
    }
    ranks = np.mean(
        [rankdata([figures["mae"] for figures in by_model.values()]) for by_model in results.values()], axis=0
    )
    return {
        "ranking": [list(models)[index] for index in np.argsort(ranks, kind="stable")],
        "engines": {title: model.engine for title, model in models.items()},
        "results": results,
    }


def write_report(
    comparison: dict[str, Any], models: Mapping[str, DensityModel], datasets: Mapping[str, Sequence[Sample]], out: Path
) -> None:
    def worst_cases(dataset: str, title: str) -> list[dict[str, Any]]:
        pairs = zip(comparison["results"][dataset][title]["pictures"], datasets[dataset], strict=True)
        cases = []
        for row, sample in sorted(pairs, key=lambda pair: -abs(pair[0]["count"] - pair[0]["labelled"]))[:WORST_CASES]:
            jpeg = drawn(picture := sample.read(), density_map(models[title], picture), longest_side=THUMBNAIL_PX)
            cases.append(row | {"name": sample.picture.name, "jpeg": base64.b64encode(jpeg).decode()})
        return cases

    out.mkdir(parents=True, exist_ok=True)
    (out / "results.json").write_text(json.dumps(comparison, indent=1))
    pages = Environment(
        loader=PackageLoader("crowdbaro.training.scoring", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["figure"] = lambda value, digits=1: "–" if value is None else f"{value:.{digits}f}"
    (out / "report.html").write_text(
        pages.get_template("report.html").render(**comparison, worst_cases=worst_cases), "utf-8"
    )
