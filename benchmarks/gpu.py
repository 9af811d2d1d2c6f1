"""Frames a second on a GPU, from a 768×576 picture in memory to its density map, beside eager fp16 PyTorch.

    python benchmarks/gpu.py

Both networks get random weights, which changes nothing in their time. An engine that is missing is named and left out.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.errors import InputError
from crowdbaro.models.loading import load_model
from crowdbaro.training.export import export_network
from crowdbaro.training.networks import NETWORKS, Network

PICTURE = np.random.default_rng(0).integers(0, 256, (576, 768, 3), np.uint8)
SECONDS = 2


def frames_a_second(model: Callable[[Picture], Array]) -> float:
    for _ in range(5):
        model(PICTURE)
    frames, start_s = 0, time.perf_counter()
    while (elapsed_s := time.perf_counter() - start_s) < SECONDS:
        model(PICTURE)
        frames += 1
    return frames / elapsed_s


@torch.inference_mode()
def eager(network: Network, picture: Picture) -> Array:
    with torch.autocast("cuda", torch.float16):
        return network(torch.from_numpy(picture)[None].cuda())[0].cpu().numpy()


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA GPU here.")
    print(torch.cuda.get_device_name())
    for name, kind in NETWORKS.items():
        baseline = frames_a_second(partial(eager, kind().eval().cuda()))
        print(f"{name:12}{'eager fp16 PyTorch':20}{baseline:8.0f}")
        with tempfile.TemporaryDirectory() as folder:
            export_network(kind(), Path(folder, "model.onnx"))
            for engine in ("cuda", "tensorrt"):
                try:
                    model = load_model("model.onnx", engine, Path(folder))
                except InputError as error:
                    print(f"{name:12}{error}")
                else:
                    rate = frames_a_second(model)
                    print(f"{name:12}{model.engine:20}{rate:8.0f}{rate / baseline:6.2f}×")


if __name__ == "__main__":
    main()
