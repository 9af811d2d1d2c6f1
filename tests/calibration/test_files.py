"""Other programs' calibration files, other coordinate systems, and the command that checks them."""

import json

import cv2
import numpy as np
import pyproj
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from crowdbaro.calibration.camera import Camera, at_height
from crowdbaro.calibration.lens import Lens
from crowdbaro.calibration.site_cameras import site_camera
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.pipeline.sight import centres
from tests.support.programs import crowdbaro

SIZE = (1280, 960)
MATRIX = np.array([[1000, 0, 650], [0, 1010, 470], [0, 0, 1.0]])
BROWN = (-0.27, 0.08, 0.002, -0.003, 0.01)
PIXELS = centres((3, 3), SIZE)
HEADS = np.array([[300, 500], [1100, 450], [640, 900]])
PLAIN, BENT = (Camera.aimed(Lens(MATRIX, SIZE, terms), (3, -4, 8), 20, 40, 3) for terms in ((), BROWN))
ZONE = np.array([[0, 0], [10, 0], [10, 7], [0, 7]])
POSE = "pose = { position = [3, -4], height_m = 8, heading_deg = 20, tilt_deg = 40, roll_deg = 3 }"


def write_site(folder, camera_keys, top="", zone=ZONE):
    path = folder / "site.toml"
    path.write_text(
        f'name = "t"\n{top}\n[zones.a]\npolygon = {np.asarray(zone).tolist()}\n'
        f'[cameras.c]\nsource = "none.mp4"\nimage_size = {list(SIZE)}\n{camera_keys}\n'
    )
    return path


def points_key(pixels, world):
    points = (
        f"{{ pixel = {each.tolist()}, world = {place.tolist()} }}" for each, place in zip(pixels, world, strict=True)
    )
    return f"points = [{', '.join(points)}]"


def heads_by(folder, camera_keys, *args):
    site = Site.load(write_site(folder, camera_keys, *args))
    return site.coordinates.from_metres(site_camera(site, "c").locate(HEADS, 1.7))


def on_the_globe(local, crs):
    """Metres east and north of a place in Oslo, where Web Mercator's metres are half as long."""
    east, north = np.transpose(local)
    start = np.full(len(east), 10.75), np.full(len(east), 59.91)
    longitude, latitude, _ = pyproj.Geod(ellps="WGS84").fwd(
        *start, np.degrees(np.arctan2(east, north)), np.hypot(east, north)
    )
    return np.column_stack(pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(longitude, latitude))


@given(st.booleans(), st.integers(0, 1000))
def test_a_lens_bends_as_opencv_does_and_straightens_back(fisheye, seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(0, 0.01, 4) if fisheye else np.add([*BROWN, 0, 0, 0], rng.normal(0, 0.003, 8))
    rays, lens = at_height(rng.uniform(-0.55, 0.55, (20, 2)), 1), Lens(MATRIX, SIZE, tuple(terms), fisheye)
    expected = (cv2.fisheye if fisheye else cv2).projectPoints(rays[:, None], np.zeros(3), np.zeros(3), MATRIX, terms)[
        0
    ]
    straight = (rays @ MATRIX.T)[:, :2]
    assert lens.bend(straight) == pytest.approx(expected[:, 0], abs=0.01)
    assert lens.straighten(expected[:, 0]) == pytest.approx(straight, abs=0.01)


def test_what_lies_far_outside_the_view_does_not_fold_back_into_it():
    assert np.isnan(Lens(MATRIX, SIZE, (-0.3,)).bend(np.array([[650 + 1800, 470]]))).all()


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize(
    "placed_by", [POSE, points_key(PIXELS[:5], BENT.locate(PIXELS[:5], 0))], ids=["pose", "points"]
)
def test_opencv_intrinsics_of_half_the_size(tmp_path, suffix, placed_by):
    storage = cv2.FileStorage(str(tmp_path / f"lens.{suffix}"), cv2.FILE_STORAGE_WRITE)
    entries = {"image_width": 640, "image_height": 480, "camera_matrix": MATRIX * [[0.5], [0.5], [1]]}
    for key, value in (entries | {"distortion_coefficients": np.array([BROWN]).T}).items():
        storage.write(key, value)
    storage.release()
    assert heads_by(tmp_path, f'lens_file = "lens.{suffix}"\n{placed_by}') == pytest.approx(
        BENT.locate(HEADS, 1.7), abs=0.001
    )


def ros_file(folder, **changes):
    entries = {
        "image_width": SIZE[0],
        "image_height": SIZE[1],
        "camera_matrix": {"rows": 3, "cols": 3, "data": MATRIX.ravel().tolist()},
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": list(BROWN)},
    }
    (folder / "ros.yaml").write_text(yaml.dump(entries | changes), "utf-8-sig", newline="\r\n")
    return f'lens_file = "ros.yaml"\n{POSE}'


def test_ros_camera_info(tmp_path):
    assert heads_by(tmp_path, ros_file(tmp_path)) == pytest.approx(BENT.locate(HEADS, 1.7), abs=0.001)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"image_height": 720}, "1280×720, which is not the shape"),
        ({"distortion_model": "double_sphere"}, "the models are plumb_bob"),
        ({"camera_matrix": {"data": [0] * 9}}, "was the camera calibrated"),
        ({"camera_matrix": {"data": [1, 2, "x"]}}, "not the numbers"),
    ],
)
def test_a_lens_that_cannot_be_used(tmp_path, changes, cause):
    with pytest.raises(InputError, match=f"cameras.c: .*ros.yaml: .*{cause}"):
        heads_by(tmp_path, ros_file(tmp_path, **changes))


def test_a_field_of_view_is_what_the_bent_picture_spans(tmp_path):
    site = Site.load(
        write_site(
            tmp_path, "fov_deg = 90\ndistortion = [-0.1]\npose = { position = [5, 3], height_m = 6, tilt_deg = 90 }"
        )
    )
    edges = site_camera(site, "c").locate(np.array([[0, 480], [1280, 480]]), 0)
    assert edges == pytest.approx(np.array([[-1, 3], [11, 3]]), abs=0.001)


def test_a_tsai_camera_follows_tsais_equations(tmp_path):
    rx, ry, rz, shift_mm, focal, kappa, sx, pitch = 2.1, -0.3, -0.2, [-2000, 1500, 14_000], 5.5, 0.004, 1.05, 0.004
    (tmp_path / "view.xml").write_text(
        f'<Camera><Geometry width="1280" height="960" dpx="{pitch}" dpy="{pitch}"/>'
        f'<Intrinsic focal="{focal}" kappa1="{kappa}" cx="600" cy="500" sx="{sx}"/>'
        f'<Extrinsic tx="-2000" ty="1500" tz="14000" rx="{rx}" ry="{ry}" rz="{rz}"/></Camera>'
    )

    seen = (
        Rotation.from_euler("xyz", [rx, ry, rz]).apply(
            at_height(heads_by(tmp_path, 'tsai_file = "view.xml"'), 1.7) * 1000
        )
        + shift_mm
    )
    sensor = (HEADS - [600, 500]) * pitch / [sx, 1]
    assert focal * seen[:, :2] / seen[:, 2:] == pytest.approx(
        sensor * (1 + kappa * (sensor**2).sum(1))[:, None], abs=pitch / 10
    )


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("order", ["u-v", "row-column"])
def test_a_bare_homography(tmp_path, inverse, order):
    to_pixels = PLAIN.matrix[:, [0, 1, 3]][[0, 1, 2] if order == "u-v" else [1, 0, 2]]
    np.savetxt(tmp_path / "H.txt", -7 * (to_pixels if inverse else np.linalg.inv(to_pixels)))
    keys = f'homography_file = "H.txt"\nhomography_to_pixels = {str(inverse).lower()}'
    assert heads_by(tmp_path, f'{keys}\nhomography_order = "{order}"') == pytest.approx(
        PLAIN.locate(HEADS, 1.7), abs=0.05
    )
    if order == "row-column":
        with pytest.raises(InputError, match=r"mirrored.*row-column"):
            heads_by(tmp_path, keys)


def table(heading, rows, separator=","):
    return "\n".join([heading, *(separator.join(map(str, row)) for row in rows)])


GROUND = PLAIN.locate(PIXELS, 0)
QGIS = np.column_stack([GROUND, PIXELS * [1, -1], np.ones(9)]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        table("mapX,mapY,pixelX,pixelY,enable", [*QGIS, [99, 99, 5, -5, 0]]),
        table("#CRS: \nmapX,mapY,sourceX,sourceY,enable,dX,dY,residual", [[*row, 0, 0, 0] for row in QGIS]),
        table("Gate survey\n\nX;Y;U;V", np.column_stack([GROUND, PIXELS]), ";").replace(".", ","),
        table("Gate survey\n\nWorld X;World Y;pixel_u;pixel_v", np.column_stack([GROUND, PIXELS]), ";").replace(
            ".", ","
        ),
        table("u,v,x,y,z", np.column_stack([PIXELS, PLAIN.locate(PIXELS, 1.2), np.full(9, 1.2)])),
    ],
    ids=["old QGIS", "new QGIS", "spreadsheet", "longer headings", "heights"],
)
def test_tables_of_points(tmp_path, text):
    (tmp_path / "p.txt").write_text(text, "utf-8-sig", newline="\r\n")
    assert heads_by(tmp_path, 'points_file = "p.txt"') == pytest.approx(PLAIN.locate(HEADS, 1.7), abs=0.05)


def test_ground_control_in_utm_for_a_site_in_degrees(tmp_path):
    rows = [[*xy, 23.5, *uv, "mast.jpg"] for xy, uv in zip(on_the_globe(GROUND, 32632), PIXELS, strict=True)]
    (tmp_path / "gcp.txt").write_text(table("WGS84 UTM 32N", [*rows, [1, 2, 3, 4, 5, "other.jpg"]], " "))
    keys, site = 'points_file = "gcp.txt"', ('crs = "WGS84"', on_the_globe(ZONE, 4326))
    with pytest.raises(InputError, match=r"set points_image .*mast\.jpg, other\.jpg"):
        heads_by(tmp_path, keys, *site)
    heads = heads_by(tmp_path, f'{keys}\npoints_image = "mast.jpg"', *site)
    assert heads == pytest.approx(on_the_globe(PLAIN.locate(HEADS, 1.7), 4326), abs=1e-6)


@pytest.mark.parametrize("crs", [4326, 25832, 3857, 3035])
def test_any_system_is_measured_in_true_metres(tmp_path, crs):
    site = Site.load(
        write_site(
            tmp_path, points_key(PIXELS, on_the_globe(GROUND, crs)), f'crs = "EPSG:{crs}"', on_the_globe(ZONE, crs)
        )
    )
    assert site.zone_areas()["a"].area == pytest.approx(70, rel=1e-4)
    assert site_camera(site, "c").locate(HEADS, 1.7) == pytest.approx(PLAIN.locate(HEADS, 1.7), abs=0.05)
    assert site.coordinates.place(np.array([10.0, 7]))[:0:-1] == pytest.approx(on_the_globe(ZONE, 4326)[2], abs=2e-7)


@pytest.mark.parametrize(
    ("top", "order", "cause"),
    [('crs = "WGS84"', -1, "longitude comes before"), ("", 1, "For degrees"), ('crs = "EPSG:1"', 1, "no known system")],
)
def test_mistakes_with_degrees(tmp_path, top, order, cause):
    world, zone = (on_the_globe(each, 4326)[:, ::order] for each in (GROUND, ZONE))
    with pytest.raises(InputError, match=cause):
        heads_by(tmp_path, points_key(PIXELS, world), top, zone)


def test_calibrate_reports_draws_and_names_a_slip_that_run_refuses(tmp_path):
    site = write_site(tmp_path, points_key(PIXELS, GROUND + np.eye(9, 2, -6) * [10, 0]))
    cv2.imwrite(str(tmp_path / "still.png"), np.full((480, 640, 3), 60, np.uint8))
    result = crowdbaro("calibrate", site, "--picture", tmp_path / "still.png", "--out", tmp_path / "drawn.png")
    assert result.returncode == 1
    assert "8.0 m up" in result.stdout
    assert [line.split()[0] for line in result.stdout.splitlines() if "10.00 m  probably mistyped" in line] == ["6"]
    assert "points[6]: probably mistyped" in result.stderr
    assert json.dumps(GROUND[6].round(2).tolist()) in result.stderr
    drawn = cv2.imread(str(tmp_path / "drawn.png"))
    crossing, middle = (PLAIN.project(np.array([[6, 4, 0], [6.5, 4.5, 0]])) * 1600 / SIZE[0]).round().astype(int)
    assert drawn[*crossing[::-1]].min() > 120 and drawn[*middle[::-1]].tolist() == [60] * 3
    assert "points[6]: probably mistyped" in crowdbaro("analyze", site, "--out", tmp_path).stderr


def test_calibrate_says_what_a_file_holds(tmp_path):
    ros_file(tmp_path)
    assert 'lens_file = "ros.yaml"' in crowdbaro("calibrate", tmp_path / "ros.yaml").stdout
