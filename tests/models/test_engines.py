import shutil
from functools import cache

import numpy as np
import pytest
from PIL import Image

from crowdbaro.core.errors import InputError
from crowdbaro.models import counting
from crowdbaro.models.loading import SHIPPED, load_model
from crowdbaro.models.openvino_engine import OpenVinoModel
from crowdbaro.models.pictures import read_picture
from crowdbaro.sim.scenery import empty_scene
from tests.support.clips import stage_camera

WEIGHTS = SHIPPED / "csrnet-lite.onnx"
CROWD = stage_camera().picture(0)
HAS_GPU = shutil.which("nvidia-smi") is not None
on_gpu = [pytest.mark.gpu, pytest.mark.skipif(not HAS_GPU, reason="no NVIDIA GPU")]
model = cache(load_model)


def count(network, picture):
    return counting.density_map(network, picture).sum()


def test_the_shipped_model_counts_a_drawn_crowd_and_is_small():
    assert count(model(), CROWD) == pytest.approx(len(stage_camera().positions(0)), rel=0.1)
    assert WEIGHTS.stat().st_size < 10_000_000


@pytest.mark.parametrize(
    "engine", ["openvino", "onnxruntime", pytest.param("cuda", marks=on_gpu), pytest.param("tensorrt", marks=on_gpu)]
)
def test_every_engine_counts_within_one_percent_of_float32(engine):
    network = load_model(engine=engine)
    assert network.engine.lower().replace(" ", "").startswith(engine)
    assert count(network, CROWD) == pytest.approx(count(OpenVinoModel(WEIGHTS, "f32"), CROWD), rel=0.01)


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
