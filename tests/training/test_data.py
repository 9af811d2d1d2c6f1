import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from crowdbaro.core.errors import InputError
from crowdbaro.training.augment import random_crop
from crowdbaro.training.data.datasets import open_dataset, open_datasets, scene_level
from crowdbaro.training.data.duplicates import Sketcher, near_pairs
from crowdbaro.training.data.targets import adaptive_sigmas, whole_target
from crowdbaro.training.recipe import Augmentation
from tests.support import datasets
from tests.support.programs import crowdbaro

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize(
    ("make", "layout"),
    [
        (datasets.nwpu, "NWPU-Crowd"),
        (datasets.shanghaitech, "ShanghaiTech"),
        (lambda folder: datasets.shanghaitech(folder, "ground-truth"), "ShanghaiTech"),
        (datasets.qnrf, "UCF-QNRF"),
        (datasets.own, "own labels"),
    ],
)
def test_every_layout_gives_the_same_heads(tmp_path, make, layout):
    dataset = open_dataset(make(tmp_path / "set"))
    assert dataset.layout == layout
    assert dataset.split("train")[1].labels().heads == pytest.approx(datasets.scene(tmp_path / "same.jpg", 2))


def test_both_parts_of_shanghaitech_open_from_their_parent(tmp_path):
    parts = [datasets.shanghaitech(tmp_path / name) for name in ("part_A", "part_B")]
    assert [dataset.folder for dataset in open_datasets(tmp_path)] == parts


@pytest.mark.parametrize("without", ["jsons", "mats"])
def test_nwpu_follows_its_lists_and_ignores_exif(tmp_path, without):
    shutil.rmtree(datasets.nwpu(tmp_path) / without)
    (tmp_path / "val.txt").write_text((tmp_path / "val.txt").read_text() + "\n", "utf-8-sig", newline="\r\n")
    dataset = open_dataset(tmp_path)
    assert {
        name: [int(each.picture.stem) for each in samples] for name, samples in dataset.splits.items()
    } == datasets.NWPU_IDS
    _, turned, empty = dataset.split()
    assert turned.read().shape[1::-1] == datasets.SIZE
    assert (turned.luminance, empty.level, empty.labels().heads.shape) == (2, 0, (0, 2))
    with pytest.raises(InputError, match=r"3610\.jpg: it has no labels"):
        dataset.split("test")[0].labels()


def test_an_unlabelled_picture_is_not_an_empty_one_and_a_spreadsheet_is_a_label_file(tmp_path):
    for name in ("a", "b"):
        datasets.scene(tmp_path / f"{name}.jpg", 1)
    (tmp_path / "._a.jpg").write_bytes(b"not a picture")
    (tmp_path / "a.csv").write_text("Y;X\r\n2,5;1\r\n;\r\n", "utf-8-sig")
    (sample,) = open_dataset(tmp_path).split("train")
    assert sample.labels().heads.tolist() == [[1, 2.5]]


def test_scene_levels():
    assert [scene_level(count) for count in (0, 1, 100, 101, 500, 501, 5000, 5001)] == [0, 1, 1, 2, 2, 3, 3, 4]


def test_check_passes_a_sound_set_and_names_each_fault(tmp_path):
    assert crowdbaro("data", "check", datasets.nwpu(tmp_path)).returncode == 0
    (tmp_path / "images/5109.jpg").unlink()
    (tmp_path / "jsons/0002.json").write_text("{")
    (tmp_path / "jsons/0003.json").write_text(json.dumps({"human_num": 1, "points": [[900, 5], [900, 5]]}))
    with (tmp_path / "val.txt").open("a") as file:
        file.write("3169 1 1\n")
    result = crowdbaro("data", "check", tmp_path)
    assert result.returncode == 1
    for text in (
        "5109.jpg: No such file",
        "0002.json: can't be read",
        "many heads outside",
        "labelled twice",
        "human_num",
        "more than once",
    ):
        assert text in result.stdout


@given(seeds, st.integers(0, 60), st.sampled_from([(4, 4), (0.5, 80)]), st.sampled_from([1, 8]))
def test_a_target_sums_to_its_head_count_even_past_the_borders(seed, count, sigma_px, stride):
    heads = np.random.default_rng(seed).uniform(-10, 110, (count, 2))
    target = whole_target(heads, (101, 93), stride, sigma_px)
    assert target.shape == (-(-93 // stride), -(-101 // stride))
    assert target.sum(dtype=float) == pytest.approx(count, rel=1e-6)


def test_the_adaptive_kernel_is_three_tenths_of_the_distance_to_three_neighbours():
    assert adaptive_sigmas(np.array([[0, 0], [10, 0], [0, 20], [-30, 0], [99, 99]]))[0] == pytest.approx(6)


@given(seeds, st.floats(0.5, 2))
def test_heads_move_with_their_pixels(seed, zoom):
    picture = np.zeros((120, 160, 3), np.uint8)
    picture[56:64, 70:78, 0] = 255
    how = Augmentation(rotation_deg=30, stretch=1.3, shift=0.05)
    crop, (head,) = random_crop(np.random.default_rng(seed), picture, np.array([[74.0, 60.0]]), (320, 256), zoom, how)
    red = (crop[..., 0].astype(float) - 2 * crop[..., 1]).clip(0)
    assert (np.indices(red.shape)[::-1] * red).sum(axis=(1, 2)) / red.sum() + 0.5 == pytest.approx(head, abs=0.15)


def test_targets_are_exported_as_float_tiff(tmp_path):
    assert crowdbaro("data", "targets", datasets.nwpu(tmp_path / "set"), "--out", tmp_path / "maps").returncode == 0
    for sample in open_dataset(tmp_path / "set").split("val"):
        target = np.array(Image.open(tmp_path / f"maps/val/{sample.picture.stem}.tiff"))
        assert (target.dtype, target.shape) == (np.float32, (17, 25))
        assert target.sum() == pytest.approx(len(sample.labels().heads), rel=1e-5)


def test_a_resized_brightened_copy_is_the_nearest_pair(tmp_path):
    """With random weights, to spare a download of 550 MB."""
    pictures = {}
    for seed in (1, 2, 4):
        datasets.scene(tmp_path / "scene.jpg", seed, (320, 240))
        pictures[f"scene {seed}"] = Image.open(tmp_path / "scene.jpg").copy()
    pictures["copy"] = ImageEnhance.Brightness(pictures["scene 2"].resize((400, 300))).enhance(1.05)
    sketch = Sketcher(pretrained=False)
    sketches = {name: sketch(np.array(picture)) for name, picture in pictures.items()}
    nearest, second, *_ = near_pairs(sketches, np.inf)
    assert nearest[:2] == ("scene 2", "copy")
    assert near_pairs(sketches, second[2] / 5) == [nearest]
