import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crowdbaro.calibration.describe import describe
from crowdbaro.calibration.site_cameras import site_camera
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.pipeline.inspection import problems_of
from crowdbaro.pipeline.trajectory_file import read_trajectories
from tests.support.clips import stage_site, write_video
from tests.support.programs import crowdbaro

POINTS = "[{ pixel = [0, 9], world = [0, 0] }, { pixel = [5, 9], world = [1, 0] }, { pixel = [9, 9], world = [2, 0] }"
WRONG = f"""
[zones.bow]
polygon = [[0, 0], [4, 4], [4, 0], [0, 4]]
[zones.nan]
polygon = [[0, 0], [4, nan], [4, 0]]
[zones."a/b"]
polygon = [[0, 0], [4, 4], [4, 0]]
[cameras.few]
source = "small.mp4"
image_size = [64, 48]
points = {POINTS}]
[cameras.line]
source = "missing.mp4"
image_size = [64, 48]
points = {POINTS}, {{ pixel = [20, 9], world = [3, 0] }}]
[mqtt]
password_env = "NOT_SET_ANYWHERE"
"""


def test_check_lists_every_problem_at_once(tmp_path):
    write_video(tmp_path / "small.mp4", [np.zeros((48, 64, 3), np.uint8)], [0])
    result = crowdbaro("check", stage_site(tmp_path, "small.mp4", "head_hieght_m = 2\nengine = 'fast'", WRONG))
    causes = [
        "did you mean 'head_height_m'?",
        "engine: ",
        "cameras.few: four or more points",
        "zones.bow.polygon: the polygon crosses itself",
        "zones.nan.polygon[1][1]: Input should be a finite number",
        "zones.a/b: a name is",
        "mqtt.password_env: that environment variable is not set",
        "cameras.stage.source: can't use small.mp4: its picture is 64×48, which is not the shape",
        "cameras.line.points: the points' world places lie in a line",
        "cameras.line.source: there is no file",
    ]
    title, *lines = result.stderr.splitlines()
    assert (result.returncode, title) == (1, "crowdbaro: 10 problems")
    assert [cause for cause, line in zip(causes, lines, strict=True) if cause not in line] == []


def test_check_names_each_zone_that_no_camera_sees_and_passes_a_sound_site(tmp_path, surge_clip):
    far = "".join(f"[zones.{name}]\npolygon = [[0, -30], [5, -30], [5, -20]]\n" for name in "ab")
    assert [line.split(": ")[1] for line in problems_of(stage_site(tmp_path, surge_clip, tail=far))] == [
        "zones.a",
        "zones.b",
    ]
    assert "no problem" in crowdbaro("check", stage_site(tmp_path, surge_clip)).stdout


def test_doctor_and_bench(tmp_path, surge_clip):
    lines = {line.split()[0]: line for line in crowdbaro("doctor").stdout.splitlines()}
    assert " works " in lines["PyAV"] and " works " in lines["openvino"]
    assert " works " in lines["tensorrt"] or "pip install" in lines["tensorrt"]
    assert "this machine holds about" in crowdbaro("bench", stage_site(tmp_path, surge_clip), "--seconds", 2).stdout


SITE = """name = "a"
crs = "EPSG:25832"
zones.z.polygon = [[500000, 5400000], [500010, 5400000], [500010, 5400010]]
[cameras.c]
source = "x.mp4"
image_size = [640, 480]
fov_deg = 70
distortion = [-0.1, 0.01]
pose = { position = [500000, 5399990], height_m = 8, tilt_deg = 35 }
"""
TSAI = """<Camera><Geometry width="768" height="576" dpx="0.005" dpy="0.005"/>
<Intrinsic focal="5.5" kappa1="0.005" cx="320" cy="280" sx="1.1"/>
<Extrinsic tx="800" ty="-3000" tz="35000" rx="2.0" ry="-0.9" rz="-0.4"/></Camera>"""
LENS = """image_width: 640
image_height: 480
camera_matrix: {data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}
distortion_coefficients: {data: [-0.2, 0.1, 0, 0, 0]}"""
PARSERS = {
    "site.toml": (SITE, lambda path: site_camera(Site.load(path), "c")),
    "checked.toml": (f'model = "none"\n{SITE}', problems_of),
    "view.xml": (TSAI, describe),
    "lens.yaml": (LENS, describe),
    "a.points": ("#CRS: EPSG:4326\nmapX,mapY,sourceX,sourceY,enable\n1,2,3,-4,1\n5,6,7,-8,1\n", describe),
    "gcp.txt": ("WGS84 UTM 32N\n1 2 3 4 5 a.jpg\n6 7 8 9 10 b.jpg\n", describe),
    "H.txt": ("0.02 0.002 -4.6\n0.0008 0.025 -5\n0.0003 0.00009 0.46\n", describe),
    "people.txt": ("# framerate: 25\n# id frame x/m y/m\n1 0 1.5 2\n1 1 1.5 2.01\n2 0 3 3\n", read_trajectories),
}
SCRAPS = [
    "",
    "0",
    "-",
    "9e999",
    "1e300",
    "nan",
    '"',
    "\n",
    ",",
    ";",
    "[",
    "]",
    "{",
    "<",
    "#",
    "\0",
    "é",
    " ",
    "=",
    "*a",
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(SCRAPS)), min_size=1, max_size=3))
def test_a_spoiled_file_is_read_or_refused_and_never_crashes(tmp_path, name, edits):
    text, parse = PARSERS[name]
    (path := tmp_path / name).write_text(text)
    assert parse(path)
    for place, cut, scrap in edits:
        start = round(place * len(text))
        text = text[:start] + scrap + text[start + cut :]
    path.write_text(text)
    with contextlib.suppress(InputError):
        parse(path)
