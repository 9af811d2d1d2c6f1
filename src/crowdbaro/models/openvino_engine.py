"""Runs a model on the CPU."""

import os
from pathlib import Path

import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.errors import InputError
from crowdbaro.models.model import ModelInfo

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # importing it would send usage data
import openvino


class OpenVinoModel:
    def __init__(self, path: Path, precision: str | None = None) -> None:
        """Without a `precision` ("f32" or "bf16") the processor's fastest is used."""
        core = openvino.Core()
        try:
            model = core.read_model(path)
        except RuntimeError:
            raise InputError(f"{path}: not an ONNX model that OpenVINO can read") from None
        key = ["framework", "crowdbaro"]
        self.info = ModelInfo.parse(model.get_rt_info(key).astype(str) if model.has_rt_info(key) else "", path)
        # Each picture gets one core, which costs least; cameras run side by side instead.
        lanes = min(core.get_property("CPU", "RANGE_FOR_STREAMS")[1], 16)
        options = {"NUM_STREAMS": lanes, "INFERENCE_NUM_THREADS": lanes, "ENABLE_CPU_PINNING": False}
        self._compiled = core.compile_model(
            model, "CPU", options | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
        )
        self.engine = f"OpenVINO ({self._compiled.get_property('INFERENCE_PRECISION_HINT').to_string()})"
        # Its Python bindings set themselves up on first use, and two threads that do so at once deadlock the process.
        self(np.zeros((*self.info.input_size((64, 64)), 3), np.uint8))

    def __call__(self, picture: Picture) -> Array:
        request = self._compiled.create_infer_request()
        request.start_async([picture[None]], share_inputs=True)  # its lanes take these in turn, so no camera starves
        request.wait()
        return np.array(request.get_output_tensor(0).data[0])
