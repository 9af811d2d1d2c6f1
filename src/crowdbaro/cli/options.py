"""What several commands share."""

import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crowdbaro.core.errors import InputError

if TYPE_CHECKING:
    from crowdbaro.models.model import DensityModel

MODEL_HELP = "A shipped model's name, a model file, or weights that `export` takes."
CHECKPOINT_SUFFIXES = (".safetensors", ".pth", ".pt", ".tar")
TRAIN_EXTRA = ("torch", "onnxscript", "matplotlib", "skimage")
Model = Annotated[str, Option(help=MODEL_HELP)]
Engine = Annotated[str, Option(help="auto, openvino, tensorrt, cuda, torch or onnxruntime.")]
Port = Annotated[int, Option(min=0, max=65535, help="The page's HTTP port, on loopback.")]
DataDir = Annotated[Path | None, Option(help="Where events are kept. [default: ~/.local/share/crowdbaro/<site name>]")]


def open_model(model: str, engine: str) -> "DensityModel":
    from crowdbaro.models.loading import load_model

    if model.lower().endswith(CHECKPOINT_SUFFIXES):
        need_train_extra()
        from crowdbaro.training.export import export

        with TemporaryDirectory() as folder:
            export(Path(model), Path(folder, "model.onnx"))
            if model.lower().endswith(".safetensors"):
                Path(folder, "model.safetensors").symlink_to(Path(model).absolute())  # for the torch engine
            loaded = load_model("model.onnx", engine, Path(folder))
    else:
        loaded = load_model(model, engine)
    print(f"{loaded.info.name} on {loaded.engine}", file=sys.stderr)
    return loaded


def need_train_extra() -> None:
    if missing := [name for name in TRAIN_EXTRA if not find_spec(name)]:
        raise InputError(f"this needs the train extra, and {missing[0]} is missing: pip install '.[train]'")


def on_interrupt() -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
