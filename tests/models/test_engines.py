import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import Event

import numpy as np
import pytest
import torch
from PIL import Image

from crowdbaro.core.errors import InputError
from crowdbaro.models import counting
from crowdbaro.models.batching import MAX_BATCH, Batcher
from crowdbaro.models.loading import SHIPPED, load_model
from crowdbaro.models.onnxruntime_engine import tensorrt_cache
from crowdbaro.models.pictures import read_picture
from crowdbaro.sim.scenery import empty_scene
from crowdbaro.training.torch_engine import TorchModel
from crowdbaro.training.weights import load_weights, weights_file
from tests.support.clips import stage_camera
from tests.support.programs import eventually

WEIGHTS = SHIPPED / "csrnet-lite.onnx"
CROWD = stage_camera().picture(0)
HAS_GPU = shutil.which("nvidia-smi") is not None
on_gpu = [pytest.mark.gpu, pytest.mark.skipif(not HAS_GPU, reason="no NVIDIA GPU")]
GPU_ENGINES = ("cuda", "tensorrt", "torch")
model = cache(load_model)


def count(network, picture):
    return counting.density_map(network, picture).sum()


def test_the_shipped_model_counts_a_drawn_crowd_and_is_small():
    assert count(model(), CROWD) == pytest.approx(len(stage_camera().positions(0)), rel=0.1)
    assert WEIGHTS.stat().st_size < 10_000_000


@pytest.mark.parametrize("name", ["csrnet-lite", "csrnet"])
@pytest.mark.parametrize(
    "engine",
    ["openvino", "onnxruntime", "torch on the CPU", *(pytest.param(each, marks=on_gpu) for each in GPU_ENGINES)],
)
def test_every_engine_counts_within_one_percent_of_float32(name, engine):
    weights, picture = load_weights(weights_file(name)), np.ascontiguousarray(CROWD[176:304, 256:480])
    with torch.no_grad():
        truth = float(weights(torch.from_numpy(picture)[None]).sum())
    network = TorchModel(weights, "cpu") if engine.endswith("CPU") else load_model(name, engine)
    assert network.engine.lower().replace(" ", "").startswith(engine.split()[0])
    assert truth > 30
    counts = counting.in_parallel(partial(count, network), [picture] * (12 if engine in GPU_ENGINES else 2))
    assert list(counts) == pytest.approx([truth] * (12 if engine in GPU_ENGINES else 2), rel=0.01)


def test_pictures_of_one_size_leave_together_and_each_gets_its_own_answer():
    sizes, first_running = [], Event()

    def run(pictures):
        sizes.append(len(pictures))
        first_running.wait()
        if pictures[0].shape[0] == 3:
            raise RuntimeError("out of memory")
        return np.stack(pictures) * 2

    batched, pictures = Batcher(run), [np.full((1 + index % 3, 2), index) for index in range(24)]
    with ThreadPoolExecutor(24) as pool:
        answers = [pool.submit(batched, picture) for picture in pictures]
        eventually(lambda: sizes and all(answer.running() for answer in answers))
        first_running.set()
    for picture, answer in zip(pictures, answers, strict=True):
        assert (
            str(answer.exception()) == "out of memory" if len(picture) == 3 else (answer.result() == picture * 2).all()
        )
    assert (sum(sizes), max(sizes)) == (24, MAX_BATCH)


def test_another_gpu_version_or_model_gets_another_tensorrt_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (other := tmp_path / "other.onnx").write_text("other")
    caches = [
        tensorrt_cache(*each) for each in ((WEIGHTS, "1.32"), (WEIGHTS, "1.32"), (WEIGHTS, "1.33"), (other, "1.32"))
    ]
    monkeypatch.setattr("crowdbaro.models.nvidia.gpu", lambda: "Another GPU")
    assert caches[0] == caches[1] and len({*caches, tensorrt_cache(WEIGHTS, "1.32")}) == 4


@pytest.mark.parametrize("engine", ["tensorrt", "cuda"])
def test_a_missing_engine_is_an_error_and_no_fallback(engine, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(InputError, match=f"the {engine} engine can't be used: .*install the gpu extra"):
        load_model(engine=engine)


@pytest.mark.parametrize("engine", ["openvino", "onnxruntime"])
def test_a_file_that_is_no_model_is_named(tmp_path, engine):
    (tmp_path / "mine.onnx").write_text("hello")
    with pytest.raises(InputError, match=r"mine\.onnx: not an ONNX model"):
        load_model("mine.onnx", engine, tmp_path)


def test_a_black_frame_and_empty_scenes_count_nobody():
    assert count(model(), np.zeros((1080, 1920, 3), np.uint8)) < 0.005
    assert np.mean([count(model(), empty_scene(np.random.default_rng([9, seed]), (480, 360))) for seed in range(8)]) < 1


def test_tiles_give_the_whole_pictures_count():
    wide = np.tile(CROWD[:416], (1, 5, 1))
    assert wide.shape[1] > counting.MAX_SIDE
    assert count(model(), wide) == pytest.approx(model()(wide).sum(), rel=0.003)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "png"), ("RGBA", "png"), ("P", "png"), ("CMYK", "jpg"), ("I;16", "png"), ("I;16", "tif")]
)
def test_pictures_of_any_depth_and_channels_are_read(tmp_path, mode, suffix):
    grey = np.tile(np.arange(0, 256, 51, np.uint8).repeat(16), (16, 1))
    image = Image.fromarray(grey.astype(np.uint16) * 257) if mode == "I;16" else Image.fromarray(grey).convert(mode)
    image.save(path := tmp_path / f"é.{suffix}")
    assert np.abs(read_picture(path).astype(int) - grey[..., None]).max() <= 3


def test_exif_rotation_is_obeyed(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(CROWD).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    assert np.abs(read_picture(tmp_path / "phone.jpg").astype(int) - CROWD).mean() < 3


FIRST_PICTURES = """
import sys, threading, numpy
from crowdbaro.models.loading import load_model
model, together = load_model(engine=sys.argv[1]), threading.Barrier(8)
sys.setswitchinterval(1e-6)
for _ in range(8):
    threading.Thread(target=lambda: (together.wait(), model(numpy.zeros((64, 64, 3), "uint8")))).start()
"""


@pytest.mark.parametrize("engine", ["openvino", "onnxruntime"])
def test_first_pictures_that_come_at_once_do_not_deadlock(engine):
    assert subprocess.run([sys.executable, "-c", FIRST_PICTURES, engine], timeout=30).returncode == 0


def test_under_load_every_thread_gets_its_turn():
    model, turns, threads = load_model(engine="openvino"), [], 4 * os.cpu_count()
    picture = np.zeros((256, 256, 3), np.uint8)

    def keep_asking(number):
        while len(turns) < 20 * threads:
            model(picture)
            turns.append(number)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(keep_asking, range(threads)))
    assert min(map(turns.count, range(threads))) >= 5
