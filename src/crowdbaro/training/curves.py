"""A run's loss and validation errors, drawn."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def draw_curves(history: Sequence[dict[str, Any]], path: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    loss, errors = figure.subplots(1, 2)
    steps, best = [entry["step"] for entry in history], min(history, key=lambda entry: entry["overall"])
    loss.plot(steps, [entry["loss"] for entry in history], marker=".")
    loss.set(title="Training loss", xlabel="step")
    for source in history[0]["mae"]:
        errors.plot(steps, [entry["mae"][source] for entry in history], marker=".", label=source.replace("$", r"\$"))
    errors.axvline(best["step"], color="grey", linestyle=":", label="kept")
    errors.set(title="Validation MAE, people a picture", xlabel="step", yscale="symlog")
    errors.set_ylim(bottom=0)
    errors.legend(fontsize="small")
    figure.savefig(path, dpi=110)
