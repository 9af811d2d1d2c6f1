"""Find a model file and an engine to run it."""

import importlib
import logging
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from crowdbaro.core.errors import InputError
from crowdbaro.models import nvidia
from crowdbaro.models.model import DensityModel, EngineUnavailableError
from crowdbaro.models.onnxruntime_engine import PROVIDERS, OnnxRuntimeModel

SHIPPED = Path(__file__).parent / "weights"
ENGINES = ("auto", "openvino", *PROVIDERS, "torch")
log = logging.getLogger(__name__)


def load_model(model: str = "csrnet-lite", engine: str = "auto", folder: Path = Path()) -> DensityModel:
    """`model` is a shipped model's name, or an ONNX file's path from `folder`."""
    shipped = {path.stem: path for path in sorted([*SHIPPED.glob("*.onnx"), *SHIPPED.glob("*.json")])}
    path = shipped.get(model, folder / model)
    if not path.is_file():
        raise InputError(f"{path}: no such model file; the shipped models are {', '.join(shipped)}")
    if model not in shipped and path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: not an ONNX file; convert it with `crowdbaro export`")
    if engine not in ENGINES:
        raise InputError(f"there is no engine '{engine}'; choose from {', '.join(ENGINES)}")
    for candidate in _gpu_engines() if engine == "auto" else ():
        try:
            return _on(candidate, path)
        except EngineUnavailableError as error:
            log.warning("Not using %s: %s", candidate, error)
    try:
        return _on("openvino" if engine == "auto" else engine, path)
    except EngineUnavailableError as error:
        raise InputError(f"the {engine} engine can't be used: {error}") from None


def _gpu_engines() -> list[str]:
    """Those worth trying, best first."""
    through_onnx = ["tensorrt", "cuda"] if any(distributions(name="onnxruntime-gpu")) else []
    return through_onnx + (["torch"] if find_spec("torch") and nvidia.gpu() else [])


def _on(engine: str, path: Path) -> DensityModel:
    if engine == "torch":
        if not find_spec("torch"):
            raise EngineUnavailableError("torch is not installed")
        # It plugs in by name, as only the training package may import torch.
        plugged: DensityModel = importlib.import_module("crowdbaro.training.torch_engine").TorchModel.beside(path)
        return plugged
    if path.suffix == ".json":
        from crowdbaro.models.assembly import assembled

        path = assembled(path)
    if engine in PROVIDERS:
        return OnnxRuntimeModel(path, engine)
    from crowdbaro.models.openvino_engine import OpenVinoModel  # slow to import, and a GPU doesn't need it

    return OpenVinoModel(path)
