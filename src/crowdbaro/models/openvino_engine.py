"""Runs a model on the CPU."""

import os
from pathlib import Path
from queue import SimpleQueue
from threading import Lock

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
        compiled = core.compile_model(
            model, "CPU", options | ({"INFERENCE_PRECISION_HINT": precision} if precision else {})
        )
        self.engine = f"OpenVINO ({compiled.get_property('INFERENCE_PRECISION_HINT').to_string()})"
        self._idle: SimpleQueue[openvino.InferRequest] = SimpleQueue()
        self._turn = Lock()
        for _ in range(lanes):
            self._idle.put(compiled.create_infer_request())
        # Its Python bindings set themselves up on first use, and two threads that do so at once deadlock the process.
        self(np.zeros((*self.info.input_size((64, 64)), 3), np.uint8))

    def __call__(self, picture: Picture) -> Array:
        with self._turn:  # else a thread that has just had a lane takes it again, and some cameras never get one
            request = self._idle.get()
        try:
            return np.asarray(request.infer([picture[None]])[0][0])
        finally:
            self._idle.put(request)
