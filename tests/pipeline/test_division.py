from pathlib import Path

import cv2
import numpy as np
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdbaro.calibration.site_cameras import site_camera
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.pipeline.division import checked_part, divided
from crowdbaro.pipeline.sight import Sight
from tests.support.programs import crowdbaro
from tests.support.sites import masts

ROW = [(0, 0), (12, 0), (300, 0), (600, 0), (900, 0), (3000, 3000)]


def site_of(places, **keys):
    return Site.from_keys(masts(places) | keys, Path("site.toml"), in_progress="areas" not in keys)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 6)), min_size=1, max_size=10, unique=True), st.integers(1, 4)
)
def test_no_camera_is_parted_from_ground_that_it_measures(cells, most):
    site = site_of([(13 * x, 30 * y) for x, y in cells])
    areas, ground = divided(site, most), site.ground()
    assert sorted(name for area in areas.values() for name in area.cameras) == sorted(site.cameras)
    for area in areas.values():
        seen = [set(Sight(site_camera(site, name), ground, 1.7).view.zones()) for name in area.cameras]
        assert set().union(*seen) == set(area.zones)
        assert len(area.cameras) <= most or all(len(own) > 1 or sum(own <= other for other in seen) > 1 for own in seen)


def test_the_command_keeps_comments_and_leaves_what_is_placed_where_it_is(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text("# Ours\n" + tomlkit.dumps(masts(ROW)))
    assert "past the limit of 1 km²" in crowdbaro("check", path).stderr
    assert "a1: 2 cameras, past 1 as they share ground" in crowdbaro("areas", path, "--cameras", 1).stdout
    crowdbaro("areas", path, "--cameras", 2, "--write")
    before = Site.load(path).areas
    assert [area.cameras for area in before.values()] == [["c0", "c1"], ["c2", "c3"], ["c4"], ["c5"]]
    assert "no problem" in crowdbaro("check", path).stdout
    still = tmp_path / "still.png"
    cv2.imwrite(still, np.zeros((720, 1280, 3), np.uint8))
    assert "100% of z5" in crowdbaro("calibrate", path, "c5", "--picture", still, "--out", tmp_path).stdout
    text = path.read_text()
    assert crowdbaro("areas", path, "--cameras", 5, "--write").returncode == 0
    assert text.startswith("# Ours") and path.read_text() == text


def test_a_new_camera_joins_the_area_whose_ground_it_sees():
    areas = {
        "east": {"cameras": ["c0"], "zones": ["z0"], "url": "https://east"},
        "gone": {"cameras": ["x"], "zones": ["x"]},
    }
    found = divided(Site.from_keys(masts(ROW[:3]) | {"areas": areas}, Path("site.toml"), in_progress=True), 8)
    assert {name: (each.cameras, each.url) for name, each in found.items()} == {
        "east": (["c0", "c1"], "https://east"),
        "a1": (["c2"], None),
    }


@pytest.mark.parametrize(
    ("areas", "message"),
    [
        ({"a": (0, 1)}, "cameras.c2 is in none"),
        ({"a": (0, 1), "b": (1, 2)}, "'c1' is in the area 'a' too"),
        ({"a": (0, 1, 2, 3)}, "'c3' is not in"),
        ({"hub": (0, 1, 2)}, "not 'hub'"),
        ({"a": (0,), "b": (1, 2)}, "cameras.c0: it sees zones.z1, which is in another area"),
        ({"b": (0, 1, 2)}, "there is no 'a'"),
    ],
)
def test_a_division_that_would_lose_ground_is_refused(areas, message):
    tables = {name: {"cameras": [f"c{n}" for n in own], "zones": [f"z{n}" for n in own]} for name, own in areas.items()}
    with pytest.raises(InputError, match=message):
        checked_part(site_of(ROW[:3], areas=tables), "a")
