import io

import pytest

from crowdbaro.config.rows import read_pixels
from crowdbaro.config.site import Site
from crowdbaro.config.sources import redacted, source_kind
from crowdbaro.core.errors import InputError
from tests.support.clips import stage_site
from tests.support.timeline import make_site

POLYGON = "[[0, 0], [10, 0], [10, 7], [0, 7]]"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("polygon", "polgon", "zones.front: unknown key 'polgon'; did you mean 'polygon'?"),
        ('name = "test"', "", "name: missing"),
        ('name = "test"', "name = test", "not valid TOML: Invalid value (at line 1, column 8)"),
        ('name = "test"', 'name = "a/#"', "name: a name is up to 64"),
        ("zones.front", 'zones."=SUM(A1)"', "zones.=SUM(A1): a name is up to 64"),
        (POLYGON, "[[0, 0], [10, 7], [10, 0], [0, 7]]", "zones.front.polygon: the polygon crosses itself"),
        (POLYGON, "[[0, 0], [10, nan], [10, 7]]", "zones.front.polygon[1][1]: Input should be a finite number"),
        (POLYGON, "[[0, 0], [3000, 0], [3000, 1200]]", "zones: they span 3000 by 1200 m"),
        (POLYGON, "[" * 2000, "nested"),
        ("  { pixel", "  # { pixel", "cameras.stage: four or more points are needed, and there are 0"),
        ("[768, 432]", "[768, 0]", "cameras.stage.image_size[1]: Input should be greater than 0"),
        ("[cameras", "walkable = [[[20, 0], [30, 0], [30, 9]]]\n[cameras", "zones.front.polygon: less than 0.25 m²"),
        (POLYGON, f"{POLYGON}\nalerts.density.warning = 6", "zones.front: alerts.density.critical (5) is below"),
        (POLYGON, f'{POLYGON}\n[mqtt]\nurl = "http://me:hunter2@localhost"', "mqtt.url: expected mqtt://"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, old, new, message):
    path = stage_site(tmp_path, "video.mp4")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError) as error:
        Site.load(path)
    assert str(error.value).startswith(f"{path}: ")
    assert message in str(error.value)
    assert "hunter2" not in str(error.value)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = stage_site(tmp_path, "video.mp4")
    clean = Site.load(path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Site.load(path) == clean


@pytest.mark.parametrize("name", ["Gate C (north)", "Zoe\u0308", "मुख्य द्वार", "a & <b>"])
def test_names_in_any_script(name):
    assert make_site(name=name).name == name


def test_a_file_source_is_relative_to_the_site_file(tmp_path):
    assert Site.load(stage_site(tmp_path, "clips/a.mp4")).source("stage") == str(tmp_path / "clips/a.mp4")


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("rtsp://admin:a!b@127.0.0.1/one", "url"),
        ("/dev/video0", "device"),
        ("/dev/v4l/by-id/usb-camera", "device"),
        ("/dev/shm/clip.mp4", "file"),
        ("videotestsrc ! videoconvert", "pipeline"),
        ("rtspsrc location=rtsp://127.0.0.1/one ! decodebin", "pipeline"),
        ("what a crowd!.mp4", "file"),
        (r"C:\clips\gate 1.mp4", "file"),
    ],
)
def test_kinds_of_source(source, kind):
    assert source_kind(source) == kind


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://admin:hunter2@127.0.0.1/one",
        "rtsp://admin:a@b!c/hunter2@127.0.0.1/one",
        "rtsp://admin:hunter2!@127.0.0.1/one",
        "http://127.0.0.1/video?user=admin&code=hunter2",
        "rtsp://127.0.0.1/user=admin_password=hunter2_channel=1",
        'rtspsrc location=rtsp://127.0.0.1/one user-pw="my hunter2" ! decodebin',
    ],
)
def test_passwords_are_redacted_and_the_host_is_kept(text):
    assert "hunter2" not in redacted(text)
    assert "127.0.0.1" in redacted(text)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4",
        "\ufeffu,v\r\n1.5, 2\r\n\r\n3, 4\r\n",
        "Gate\nV;U\n2;1,5\n4;3\n;\n",
        "1.5 2\n3 4\n",
        '"1.5"\t"2"\n"3"\t"4"\n',
    ],
)
def test_pixels_as_people_save_them(text):
    assert read_pixels(io.BytesIO(text.encode())).tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("1,2\n3\n", 2),
        ("1,2\n3,nan\n", 2),
        ("1,x\n", 1),
        ("u,v\n#DIV/0!,2\n3,4\n", 2),
        ("hello\n", 1),
        ("1,2\n1,5,2,5", 2),
    ],
)
def test_a_bad_pixel_names_its_line(text, line):
    with pytest.raises(InputError, match=f"standard input: line {line}: expected"):
        read_pixels(io.BytesIO(text.encode()))
