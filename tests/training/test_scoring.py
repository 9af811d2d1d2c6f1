import json
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdbaro.core.errors import InputError
from crowdbaro.models.heads import head_points
from crowdbaro.training.data.datasets import open_dataset
from crowdbaro.training.data.targets import whole_target
from crowdbaro.training.scoring.evaluation import map_errors
from crowdbaro.training.scoring.metrics import matched
from crowdbaro.training.scoring.submission import score
from tests.support import datasets
from tests.support.programs import crowdbaro

LABELS = "3110 2 10 10 3 5 1 50 50 3 5 2\n3111 0\n3112 1 0 0 2 4 1\n"
POINTS = "3110 3 13 14 50 53 90 90\n3111 2 1 1 2 2\n3112 0\n"


def scored(folder, predictions):
    (folder / "labels.txt").write_text(LABELS)
    (folder / "mine.txt").write_bytes(predictions.encode())
    return score(folder / "mine.txt", folder / "labels.txt")


@pytest.mark.parametrize(
    "text",
    [POINTS, "\ufeff" + POINTS.replace("\n", " \r\n\r\n"), "id,n\n" + POINTS.replace(" ", ",").replace("0\n", "0,,\n")],
)
def test_scores_worked_by_hand(tmp_path, text):
    figures = scored(tmp_path, text)
    assert [figures[name] for name in ("mae", "rmse", "nae")] == pytest.approx([4 / 3, 2**0.5, 0.75])
    # Both matches lie exactly on a radius, which counts.
    assert [figures[name] for name in ("precision_large", "recall_large", "f1_large", "f1_small")] == pytest.approx(
        [2 / 5, 2 / 3, 4 / 8, 2 / 8]
    )
    assert figures["recall_large_by_size"] == [None, 0.5, 1, None, None, None]


def test_counts_alone_get_no_localisation(tmp_path):
    assert scored(tmp_path, "3110 2.5000\n3111 0\n3112 1\n") == pytest.approx(
        {"images": 3, "mae": 0.5 / 3, "rmse": 0.5 / 3**0.5, "nae": 0.125}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3110 1\n", "has no line for picture 3111 and 1 more"),
        (POINTS + "3113 0\n", "lacks, for picture 3113"),
        (POINTS + "3110 0\n", "line 4: picture 3110 has a line already"),
        (POINTS.replace("3111 2", "3111 3"), "line 2: 3 heads take 6 numbers, and it has 4"),
        ("3110 nan\n", "line 1: expected an id and numbers"),
        ("3110 -1\n", "line 1: expected a picture's id and a count"),
        ("", "no line that starts"),
    ],
)
def test_a_bad_submission_says_why(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"mine\.txt: .*{message}"):
        scored(tmp_path, text)


@given(st.integers(0, 2**32 - 1))
def test_the_matching_is_the_largest_there_is(seed):
    rng = np.random.default_rng(seed)
    (points, heads), radii = rng.integers(0, 9, (2, 5, 2)), rng.integers(1, 5, 5)
    best = max((np.linalg.norm(points[list(order)] - heads, axis=1) <= radii).sum() for order in permutations(range(5)))
    assert matched(points, heads, radii).sum() == best


@given(st.integers(0, 2**32 - 1), st.integers(0, 150))
def test_points_are_as_many_as_the_map_holds_and_lie_on_its_heads(seed, count):
    heads = np.random.default_rng(seed).uniform(8, [392, 292], (count, 2))
    points = head_points(whole_target(heads, (400, 304), 8, (3, 3)), (400, 304))
    assert len(points) == count
    assert matched(points, heads, np.full(count, 6)).sum() >= 0.88 * count


def test_map_errors():
    target = np.full((8, 8), 0.5, np.float32)
    errors = map_errors(target + 0.05, target)
    assert [errors[name] for name in ("mae", "rmse", "mnae", "psnr")] == pytest.approx([0.05, 0.05, 0.1, 20], rel=1e-4)
    assert map_errors(target, target)["ssim"] == pytest.approx(1)
    assert map_errors(target, target * 0)["mnae"] is None


def test_a_submission_of_the_miniature_nwpu_scores_as_evaluate_does(tmp_path, page):
    data = datasets.nwpu(tmp_path / "<i>nwpu")
    assert crowdbaro("submit", data, "--out", tmp_path / "test").returncode == 0
    assert [line.split(" ")[0] for line in (tmp_path / "test/points.txt").read_text().splitlines()] == ["3610", "5109"]

    crowdbaro("submit", data, "--out", tmp_path, "--split", "val")
    with (tmp_path / "gt.txt").open("w") as file:
        for sample in open_dataset(data).split("val"):
            labels = sample.labels()
            print(
                sample.picture.stem, len(labels.heads), *np.hstack([labels.heads, labels.sigmas()]).ravel(), file=file
            )
    counts, points = (
        json.loads(crowdbaro("score", tmp_path / name, "--labels", tmp_path / "gt.txt", "--json").stdout)
        for name in ("counts.txt", "points.txt")
    )
    assert counts["mae"] < 11  # a quarter of the mean count, over pictures of 0, 2 and 129 people
    assert points["f1_large"] > 0.7

    assert crowdbaro("evaluate", data, "--out", tmp_path).returncode == 0
    figures = json.loads((tmp_path / "results.json").read_text())["results"][str(data)]["csrnet-lite"]
    assert (figures["mae"], figures["nae"]) == pytest.approx((counts["mae"], counts["nae"]), abs=1e-3)
    assert figures["localisation"]["f1_large"] == pytest.approx(points["f1_large"], abs=0.03)
    assert (figures["by_level"]["0"]["images"], set(figures["by_luminance"]), set(figures["spoilt"])) == (
        1,
        {"2", "3"},
        {"blurred", "dark"},
    )
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h2").inner_text() == f"{data}: 3 pictures"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [200] * 3
