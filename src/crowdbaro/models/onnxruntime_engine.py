"""Runs a model through ONNX Runtime: on TensorRT, on CUDA, or on the CPU."""

import hashlib
import importlib
import os
import shutil
import sys
from contextlib import redirect_stdout
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.errors import InputError
from crowdbaro.models import nvidia
from crowdbaro.models.batching import MAX_BATCH, Batcher
from crowdbaro.models.model import INPUT, MAX_SIDE, EngineUnavailableError, ModelInfo

PROVIDERS = {
    "tensorrt": ("TensorrtExecutionProvider", "TensorRT (fp16)"),
    "cuda": ("CUDAExecutionProvider", "CUDA (fp32)"),
    "onnxruntime": ("CPUExecutionProvider", "ONNX Runtime (CPU, fp32)"),
}
# Its default would time every convolution afresh for each new picture size, which stalls all the cameras.
CUDA = "CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}
FATAL_ONLY = 4


class OnnxRuntimeModel:
    def __init__(self, path: Path, engine: str) -> None:
        provider, self.engine = PROVIDERS[engine]
        runtime = _runtime_with(provider)
        options = runtime.SessionOptions()
        options.log_severity_level = FATAL_ONLY
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers: list[Any] = [provider]
        if engine == "tensorrt":
            cache = tensorrt_cache(path, runtime.__version__)
            providers = [(provider, tensorrt_options(cache)), CUDA]  # CUDA takes whichever operators TensorRT leaves
        elif engine == "cuda":
            providers = [CUDA]
        try:
            self._session = runtime.InferenceSession(path, options, providers, enable_fallback=0)
        except Exception as error:  # its exceptions share no narrower base
            if engine == "onnxruntime":
                raise InputError(f"{path}: not an ONNX model that ONNX Runtime can read") from None
            if engine == "tensorrt":
                shutil.rmtree(cache, ignore_errors=True)  # a build that was cut short would fail every start
            raise EngineUnavailableError(str(error).strip().splitlines()[0]) from None
        # A provider whose libraries won't load is left out with no more than a warning.
        if self._session.get_providers()[0] != provider:
            raise EngineUnavailableError(
                f"{provider} did not load; check the GPU's driver and the gpu extra's libraries"
            )
        self.info = ModelInfo.parse(self._session.get_modelmeta().custom_metadata_map.get("crowdbaro", ""), path)
        self._batched = Batcher(lambda pictures: np.asarray(self._session.run(None, {INPUT: np.stack(pictures)})[0]))
        # Someone else's network may take only one picture at a time.
        self._takes_batches = not isinstance(self._session.get_inputs()[0].shape[0], int)

    def __call__(self, picture: Picture) -> Array:
        if self._takes_batches:
            return self._batched(picture)
        return np.asarray(self._session.run(None, {INPUT: picture[None]})[0][0])


def tensorrt_cache(model: Path, runtime_version: str) -> Path:
    """A folder of its own for each model, GPU, driver and version. ONNX Runtime would reuse an engine across them."""
    tensorrt = [each.version for each in distributions() if each.name.lower().startswith("tensorrt")]
    made_with = repr([nvidia.gpu(), runtime_version, sorted(tensorrt), tensorrt_options(Path())])
    cache = (
        user_cache_path("crowdbaro")
        / "tensorrt"
        / hashlib.sha256(made_with.encode() + model.read_bytes()).hexdigest()[:16]
    )
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def tensorrt_options(cache: Path) -> dict[str, Any]:
    return {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(cache),
        # One profile for every size, or each new size would rebuild the engine during an event.
        "trt_profile_min_shapes": f"{INPUT}:1x32x32x3",
        "trt_profile_opt_shapes": f"{INPUT}:{MAX_BATCH // 2}x576x768x3",
        "trt_profile_max_shapes": f"{INPUT}:{MAX_BATCH}x{MAX_SIDE}x{MAX_SIDE}x3",
    }


def _runtime_with(provider: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        runtime = importlib.import_module("onnxruntime")
        if provider not in runtime.get_available_providers():
            raise EngineUnavailableError(f"this ONNX Runtime has no {provider}; install the gpu extra")
        if provider != "CPUExecutionProvider":
            with redirect_stdout(sys.stderr):  # it prints what it can't find, and `count` prints results there
                runtime.preload_dlls()
        if provider == "TensorrtExecutionProvider":
            importlib.import_module("tensorrt_libs")  # loads libnvinfer from its wheel
    except (ImportError, OSError) as error:
        raise EngineUnavailableError(f"{error}; install the gpu extra") from None
    return runtime
