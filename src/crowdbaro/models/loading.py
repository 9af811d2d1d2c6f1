"""Find a model file and an engine to run it."""

import logging
from importlib.metadata import distributions
from pathlib import Path

from crowdbaro.core.errors import InputError
from crowdbaro.models.model import DensityModel, EngineUnavailableError
from crowdbaro.models.onnxruntime_engine import PROVIDERS, OnnxRuntimeModel

SHIPPED = Path(__file__).parent / "weights"
ENGINES = ("auto", "openvino", *PROVIDERS)
log = logging.getLogger(__name__)


def load_model(model: str = "csrnet-lite", engine: str = "auto", folder: Path = Path()) -> DensityModel:
    """`model` is a shipped model's name, or an ONNX file's path from `folder`."""
    shipped = {path.stem: path for path in sorted([*SHIPPED.glob("*.onnx"), *SHIPPED.glob("*.json")])}
    path = shipped.get(model, folder / model)
    if model in shipped and path.suffix == ".json":
        from crowdbaro.models.assembly import assembled

        path = assembled(path)
    if not path.is_file():
        raise InputError(f"{path}: no such model file; the shipped models are {', '.join(shipped)}")
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: not an ONNX file; convert it with `crowdbaro export`")
    if engine not in ENGINES:
        raise InputError(f"there is no engine '{engine}'; choose from {', '.join(ENGINES)}")
    if engine in PROVIDERS:
        try:
            return OnnxRuntimeModel(path, engine)
        except EngineUnavailableError as error:
            raise InputError(f"the {engine} engine can't be used: {error}") from None
    if engine == "auto" and any(distributions(name="onnxruntime-gpu")):
        for candidate in ("tensorrt", "cuda"):
            try:
                return OnnxRuntimeModel(path, candidate)
            except EngineUnavailableError as error:
                log.warning("Not using %s: %s", candidate, error)
    from crowdbaro.models.openvino_engine import OpenVinoModel  # slow to import, and a GPU doesn't need it

    return OpenVinoModel(path)
