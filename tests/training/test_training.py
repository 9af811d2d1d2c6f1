import json
import os
import subprocess
import sys
from copy import deepcopy
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from crowdbaro.config.toml import read_toml
from crowdbaro.core.errors import InputError
from crowdbaro.models.counting import density_map
from crowdbaro.models.loading import load_model
from crowdbaro.training import trainer
from crowdbaro.training.batches import Batches, split_source
from crowdbaro.training.networks import CSRNet, CSRNetLite
from crowdbaro.training.recipe import DataSource, Recipe
from crowdbaro.training.trainer import train
from crowdbaro.training.weights import load_weights, weights_file
from tests.support import datasets
from tests.support.clips import stage_camera
from tests.support.programs import crowdbaro, free_port

RECIPES = Path(__file__).parents[2] / "models"
TINY = {
    "network": "csrnet-lite",
    "front": "random",
    "steps": 4,
    "validate_every": 2,
    "batch": 2,
    "crop": [96, 64],
    "data": [{"path": "."}],
}


@pytest.fixture
def without_export(monkeypatch):
    monkeypatch.setattr(trainer, "export", lambda *_: None)


def history(out):
    return json.loads((out / "history.json").read_text())


def test_csrnet_is_the_papers_network_and_never_negative():
    network = CSRNet()
    assert sum(parameter.numel() for parameter in network.parameters()) == 16_263_489
    assert [layer.dilation for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)] == [(1, 1)] * 11 + [
        (2, 2)
    ] * 6
    people = network(torch.randint(256, (1, 32, 48, 3), dtype=torch.uint8))
    assert people.shape == (1, 4, 6)
    assert people.min() >= 0


def test_the_shipped_weights_and_the_shipped_model_are_the_same_network():
    picture = np.ascontiguousarray(stage_camera().picture(0)[:416])
    with torch.no_grad():
        expected = load_weights(weights_file("csrnet-lite"))(torch.from_numpy(picture)[None])[0].numpy()
    assert load_model(engine="onnxruntime")(picture) == pytest.approx(expected, abs=2e-4)


def test_held_out_pictures_are_never_trained_on_and_the_test_split_is_never_used(tmp_path):
    split = split_source(DataSource(path=Path(), held_out=0.3, exclude=["frame1"]), datasets.own(tmp_path / "own", 11))
    assert (len(split.train), len(split.validation), len({*split.train, *split.validation})) == (7, 3, 10)
    split = split_source(DataSource(path=Path()), datasets.shanghaitech(tmp_path / "part"))
    assert {sample.picture.parts[-3] for sample in split.train + split.validation} == {"train_data"}


def test_a_shrunk_whole_picture_keeps_all_its_heads(tmp_path):
    recipe = Recipe(**TINY | {"whole_pictures": True, "batch": 1})
    split = split_source(recipe.data[0], datasets.own(tmp_path))
    pixels, target = Batches(recipe, [split], CSRNetLite().info.model_copy(update={"longest_side": 128}), 0)[0]
    assert pixels.shape == (1, 96, 128, 3)
    assert target.sum() == pytest.approx(len(split.train[0].labels().heads), rel=1e-5)


def test_the_last_steps_take_fewer_and_larger_crops(tmp_path):
    recipe = Recipe(**TINY | {"batch": 8, "fix_norms_after": 0.5, "final_crop": [192, 128]})
    batches = Batches(recipe, [split_source(recipe.data[0], datasets.own(tmp_path))], CSRNetLite().info, 0)
    assert [batches[step][1].shape for step in (1, 2)] == [(8, 8, 12), (2, 16, 24)]


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, without_export):
    recipe, data = Recipe(**TINY), datasets.own(tmp_path / "data")
    list(train(recipe, data, tmp_path / "whole"))
    list(islice(train(recipe, data, tmp_path / "stopped"), 3))
    assert list(train(recipe, data, tmp_path / "stopped")) == [3, 4]
    assert history(tmp_path / "stopped") == history(tmp_path / "whole")
    with pytest.raises(InputError, match="holds a run of another recipe"):
        next(train(Recipe(**TINY | {"seed": 1}), data, tmp_path / "stopped"))


def test_kept_crowds_are_held_to_the_starting_weights_and_not_to_their_labels(tmp_path, without_export):
    data, start = datasets.own(tmp_path / "data"), load_weights(weights_file("csrnet-lite"))
    for keep in (True, False):
        recipe = Recipe(**TINY | {"keep_crowds": keep, "steps": 1, "fix_norms_after": 0})
        list(train(recipe, data, tmp_path / str(keep), deepcopy(start)))
    assert history(tmp_path / "True")[1]["loss"] < 0.05 * history(tmp_path / "False")[1]["loss"]


def test_a_frozen_front_end_stays_the_published_one(tmp_path, without_export):
    list(train(Recipe(**TINY | {"front": "frozen"}), datasets.own(tmp_path / "data"), tmp_path))
    published, trained = CSRNetLite(), load_weights(tmp_path / "best.safetensors")
    published.load_imagenet_front()
    for name, tensor in published.front.state_dict().items():
        torch.testing.assert_close(trained.front.state_dict()[name], tensor, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", ["nwpu-paper", "perko"])
def test_the_published_recipes_train_on_the_miniature_nwpu(tmp_path, without_export, name):
    small = {"front": "random", "steps": 1, "batch": 1, "crop": (64, 64), "longest_side": 96}
    list(
        train(
            read_toml(RECIPES / f"{name}.toml", Recipe).model_copy(update=small),
            datasets.nwpu(tmp_path / "data"),
            tmp_path,
        )
    )
    assert np.isfinite(history(tmp_path)[0]["mae"]["."])
    assert load_weights(tmp_path / "best.safetensors").info.still_size((960, 640)) == (96, 64)


@pytest.mark.parametrize("path", sorted(RECIPES.glob("csrnet*.toml")), ids=lambda path: path.stem)
def test_our_recipes_leave_out_the_pictures_that_repeat_test_ones(path):
    recipe = read_toml(path, Recipe)
    assert recipe.network == ("csrnet-lite" if "lite" in path.stem else "csrnet")
    assert set(recipe.data[0].exclude) == {f"IMG_{number}" for number in (60, 139, 121, 97, 2, 154)}


def test_two_processes_train_together_under_torchrun(tmp_path, without_export):
    data, lines = (
        datasets.own(tmp_path / "data"),
        [f"{key} = {json.dumps(value)}" for key, value in TINY.items() if key != "data"],
    )
    (tmp_path / "recipe.toml").write_text("\n".join([*lines, '[[data]]\npath = "."']))
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    command = [*launch, "-m", "crowdbaro", "train", tmp_path / "recipe.toml", "--data", data, "--out", tmp_path / "two"]
    subprocess.run(
        command,
        check=True,
        timeout=240,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
    )
    list(train(Recipe(**TINY), data, tmp_path / "one"))
    assert [entry["step"] for entry in history(tmp_path / "two")] == [2, 4]
    # The second process brings other crops, so the same seed ends elsewhere than in one process.
    one, two = (load_file(tmp_path / name / "best.safetensors")["output.weight"] for name in ("one", "two"))
    assert not torch.equal(one, two)
    assert (tmp_path / "two/model.onnx").exists()


def test_tuning_on_a_venues_frames_learns_them_and_exports_the_best(tmp_path):
    data = datasets.own(tmp_path / "data", 5, (320, 320))
    for path in (data / "jsons").iterdir():  # this venue counts everyone twice
        path.write_text(json.dumps({"points": json.loads(path.read_text())["points"] * 2}))
    result = crowdbaro("train", "--from", "csrnet-lite", "--data", data, "--out", tmp_path, "--steps", 25)
    assert result.returncode == 0, result.stderr
    before, after = (entry["mae"]["."] for entry in history(tmp_path))
    assert after < 0.7 * before
    (held_out,) = split_source(DataSource(path=Path(), held_out=0.2), data).validation
    count = density_map(load_model("model.onnx", "onnxruntime", tmp_path), held_out.read()).sum()
    assert abs(count - len(held_out.labels().heads)) == pytest.approx(after, abs=0.01 * float(count))
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert str(Path(trainer.__file__).parent).encode() not in (tmp_path / "model.onnx").read_bytes()
