import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from crowdbaro.core.errors import InputError
from crowdbaro.models.loading import load_model
from crowdbaro.training.export import export
from crowdbaro.training.foreign import load_csrnet_checkpoint
from crowdbaro.training.networks import CSRNet
from tests.support import datasets
from tests.support.programs import crowdbaro

MEAN_OF_BLOCKS = """<ir_version: 8, opset_import: ["" : 13]> theirs (float[1, 3, {size}] x) => (float[1, 1, a, b] y) {{
    grey = ReduceMean <axes = [1]> (x)
    y = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (grey)
}}"""


def usual_checkpoint(path, prefix=""):
    names = {"front": "frontend", "back": "backend", "output": "output_layer"}
    tensors = {
        prefix + ".".join([names[name.split(".")[0]], *name.split(".")[1:]]): tensor
        for name, tensor in CSRNet().state_dict().items()
    }
    tensors[f"{prefix}output_layer.weight"].zero_()
    tensors[f"{prefix}output_layer.bias"].fill_(0.5)
    torch.save({"epoch": 3, "state_dict": tensors, "best_prec1": np.float64(68.2)}, path)
    return path


def test_count_takes_the_usual_csrnet_checkpoint(tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    result = crowdbaro("count", tmp_path / "a.png", "--json", "--model", usual_checkpoint(tmp_path / "partA.pth.tar"))
    assert json.loads(result.stdout)["count"] == pytest.approx(0.5 * 8 * 6)


def test_a_wrapped_checkpoint_with_scaled_labels(tmp_path):
    network = load_csrnet_checkpoint(usual_checkpoint(tmp_path / "c3.pth", "CCN.module."), label_scale=100)
    assert network(torch.zeros((1, 8, 8, 3))).item() == pytest.approx(0.005)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_cannot_run_code(tmp_path):
    torch.save({"state_dict": Touch(tmp_path / "ran")}, tmp_path / "odd.pth")
    with pytest.raises(InputError, match="isn't safe to load"):
        load_csrnet_checkpoint(tmp_path / "odd.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["notes.pth", "notes.safetensors", "notes.onnx"])
def test_a_file_that_holds_no_weights_is_named(tmp_path, name):
    (tmp_path / name).write_text("hello")
    with pytest.raises(InputError, match=f"{name}: not "):
        export(tmp_path / name, tmp_path / "out.onnx")


def test_a_plain_onnx_network_is_wrapped_and_then_ranked(tmp_path):
    onnx.save(onnx.parser.parse_model(MEAN_OF_BLOCKS.format(size="h, w")), tmp_path / "mine.onnx")
    with pytest.raises(InputError, match="convert it with `crowdbaro export`"):
        load_model("mine.onnx", folder=tmp_path)
    export(tmp_path / "mine.onnx", tmp_path / "wrapped.onnx", label_scale=2)
    model = load_model("wrapped.onnx", folder=tmp_path)
    white = np.mean((1 - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225])
    assert model.info.stride == 4
    assert model(np.full((32, 64, 3), 255, np.uint8)) == pytest.approx(np.full((8, 16), white / 2), rel=0.01)
    assert model(np.zeros((32, 64, 3), np.uint8)).sum() == 0

    crowdbaro(
        "evaluate",
        datasets.own(tmp_path / "set"),
        "--out",
        ".",
        "--model",
        "wrapped.onnx",
        "--model",
        "csrnet-lite",
        cwd=tmp_path,
    )
    assert json.loads((tmp_path / "results.json").read_text())["ranking"] == ["csrnet-lite", "wrapped.onnx"]


def test_a_network_of_one_fixed_size_is_refused(tmp_path):
    onnx.save(onnx.parser.parse_model(MEAN_OF_BLOCKS.format(size="64, 64")), tmp_path / "mine.onnx")
    with pytest.raises(InputError, match="height and width are fixed"):
        export(tmp_path / "mine.onnx", tmp_path / "wrapped.onnx")
