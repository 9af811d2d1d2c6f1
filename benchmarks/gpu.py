"""The GPU's parity tests and benchmark. It exits with 1 if an engine that loads counts wrongly, or if none loads.

    python benchmarks/gpu.py

Parity is each engine's count of a drawn crowd, within 1% of torch's in float32. The rate is frames a second from
768×576 pictures in memory to their density maps, for eight cameras' threads, beside eager fp16 PyTorch one at a time.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import torch

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.errors import InputError
from crowdbaro.models.loading import load_model
from crowdbaro.sim.demo import demo_site
from crowdbaro.training.networks import NETWORKS, Network
from crowdbaro.training.weights import load_weights, weights_file

PICTURE = cv2.resize(demo_site()[1]["stage"].picture(0), (768, 576))
SECONDS = 2
CAMERAS = 8


def frames_a_second(model: Callable[[Picture], Array], threads: int) -> float:
    def count_until(end_s: float) -> int:
        frames = 0
        while time.perf_counter() < end_s:
            model(PICTURE)
            frames += 1
        return frames

    with ThreadPoolExecutor(threads) as pool:
        for _ in ("warming up", "timed"):
            start_s = time.perf_counter()
            frames = sum(pool.map(count_until, [start_s + SECONDS] * threads))
    return frames / (time.perf_counter() - start_s)


@torch.inference_mode()
def eager(network: Network, picture: Picture) -> Array:
    return network(torch.from_numpy(picture)[None].to(network.mean.device))[0].cpu().numpy()


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA GPU here.")
    print(torch.cuda.get_device_name())
    agreed = []
    for name in NETWORKS:
        network = load_weights(weights_file(name))
        truth = eager(network, PICTURE).sum()
        baseline = frames_a_second(partial(eager, network.cuda().half()), 1)
        print(f"{name:12}{'eager fp16 PyTorch':22}{baseline:8.0f}")
        for engine in ("torch", "cuda", "tensorrt"):
            try:
                model = load_model(name, engine)
            except InputError as error:
                print(f"{name:12}{error}")
                continue
            rate = frames_a_second(model, CAMERAS)
            with ThreadPoolExecutor(
                CAMERAS
            ) as pool:  # after the timing, so that graphs and batches are what is checked
                off = max(abs(people.sum() / truth - 1) for people in pool.map(model, [PICTURE] * 4 * CAMERAS))
            agreed.append(off <= 0.01)
            print(f"{name:12}{model.engine:22}{rate:8.0f}{rate / baseline:6.2f}×   count off by {off:.2%}", flush=True)
    sys.exit(0 if agreed and all(agreed) else 1)


if __name__ == "__main__":
    main()
