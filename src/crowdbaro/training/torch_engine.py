"""Runs a network on CUDA through torch alone: channels last, in half precision, as CUDA graphs."""

from pathlib import Path

import numpy as np
import torch

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.models.batching import Batcher
from crowdbaro.models.model import FLOOR, EngineUnavailableError
from crowdbaro.training.networks import Network
from crowdbaro.training.weights import load_weights

MAX_GRAPHS = 256  # further shapes run without one
GRAPH_AFTER = 2  # runs of a shape: a camera's sizes come again, and a folder of photographs' don't


class TorchModel:
    def __init__(self, network: Network, device: str = "cuda") -> None:
        """On the CPU it is only for testing."""
        if device == "cuda" and not torch.cuda.is_available():
            raise EngineUnavailableError("this torch finds no CUDA GPU")
        self.info, self.engine, self._device = network.info, f"torch ({device.upper()}, fp16)", torch.device(device)
        self._network = network.eval().to(self._device, torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._runs: dict[tuple[int, ...], int] = {}
        self._graphs: dict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor]] = {}
        self._pool = torch.cuda.graph_pool_handle() if device == "cuda" else None
        self._batched = Batcher(self._run)

    @classmethod
    def beside(cls, model_file: Path) -> "TorchModel":
        """From the weights that a model file was exported from."""
        for weights in (model_file.with_suffix(".safetensors"), model_file.with_name("best.safetensors")):
            if weights.is_file() and (weights.stem == model_file.stem or model_file.name == "model.onnx"):
                return cls(load_weights(weights))
        raise EngineUnavailableError(f"it needs the weights as {model_file.with_suffix('.safetensors')}")

    def __call__(self, picture: Picture) -> Array:
        return self._batched(picture)

    @torch.inference_mode()
    def _run(self, pictures: list[Picture]) -> Array:
        shape, on_gpu = (len(pictures), *pictures[0].shape), self._device.type == "cuda"
        staged = torch.empty(shape, dtype=torch.uint8, pin_memory=on_gpu)
        np.stack(pictures, out=staged.numpy())
        if on_gpu and shape not in self._graphs and len(self._graphs) < MAX_GRAPHS:
            self._runs[shape] = self._runs.get(shape, 0) + 1
            if self._runs[shape] > GRAPH_AFTER:
                self._capture(shape)
        if shape not in self._graphs:
            return self._people(staged.to(self._device, non_blocking=True)).cpu().numpy()
        graph, pixels, people = self._graphs[shape]
        pixels.copy_(staged, non_blocking=True)
        graph.replay()
        return people.cpu().numpy()  # at once, since graphs that share a pool overwrite each other's memory

    def _capture(self, shape: tuple[int, ...]) -> None:
        pixels, graph = torch.zeros(shape, dtype=torch.uint8, device=self._device), torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # whatever is set up lazily must be so before the capture
            self._people(pixels)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, pool=self._pool, capture_error_mode="thread_local"):
            people = self._people(pixels)
        self._graphs[shape] = graph, pixels, people

    def _people(self, pixels: torch.Tensor) -> torch.Tensor:
        people: torch.Tensor = self._network(pixels)
        return people.masked_fill(people < FLOOR, 0)
