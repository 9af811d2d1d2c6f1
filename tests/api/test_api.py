import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from crowdbaro import api
from tests.support.clips import stage_camera, stage_site
from tests.support.manual import examples
from tests.support.programs import absent_camera, crowdbaro, eventually, free_port


class Even:
    """The same number of people in every block."""

    info = api.ModelInfo(name="even", stride=8, size_multiple=8, pixels_per_metre=40)
    engine = "numpy"

    def __call__(self, picture):
        return np.full((picture.shape[0] // 8, picture.shape[1] // 8), 0.25, np.float32)


def test_a_count_is_the_commands(tmp_path):
    cv2.imwrite(path := tmp_path / "crowd.png", (picture := stage_camera().picture(0))[..., ::-1])
    expected = json.loads(crowdbaro("count", path, "--json").stdout)["count"]
    assert api.count(path).people == api.count(picture).people == pytest.approx(expected, abs=0.01)
    assert api.count(picture[:80, :160], Even()).people == 50
    with pytest.raises(api.InputError, match="not float64"):
        api.count(picture / 255)


def test_pressure_is_density_times_variance_and_unknown_stays_so():
    velocity = np.array([[[0.1, 0], [0, 0], [0, 0]], [[-0.1, 0], [0, 0], [0, 0]]])
    assert api.pressure([[4, 5, np.nan], [6, 5, 5]], velocity) == pytest.approx([0.05, 0, np.nan], nan_ok=True)
    with pytest.raises(api.InputError, match="two moments or more"):
        api.pressure([[4, 5, 5]], velocity[:1])


def test_a_sink_that_fails_gets_the_event_again_and_a_slow_reader_loses_none(tmp_path):
    got = []

    def sink(event):
        got.append(event)
        assert len(got) > 1

    site = stage_site(tmp_path, absent_camera())
    with api.watch(site, {"mine": sink}, data_dir=tmp_path, port=0, mqtt_port=free_port()) as updates:
        eventually(lambda: len(got) == 2)
        update = next(updates)
        with (
            pytest.raises(api.InputError, match="another service"),
            api.watch(site, data_dir=tmp_path, port=0, mqtt_port=free_port()),
        ):
            pass
    assert got == update.events * 2 and (got[0].kind, update.readings[0].count) == ("blind", None)


def test_the_manuals_examples_run(tmp_path, surge_clip):
    cv2.imwrite(tmp_path / "crowd.jpg", stage_camera().picture(0))
    stage_site(tmp_path, surge_clip, tail="[alerts.density]\nwarning = 1")
    rest = np.stack(np.meshgrid(np.arange(1, 6, 0.42), np.arange(1, 6, 0.42)), axis=-1).reshape(-1, 2)
    rows = [
        f"{n} {frame} {x + 0.1 * np.sin(frame / 4 + y):.3f} {y:.3f} 0"
        for n, (x, y) in enumerate(rest)
        for frame in range(150)
    ]
    (tmp_path / "people.txt").write_text("\n".join(["# framerate: 10 fps", "# id frame x/m y/m z/m", *rows]))
    program = (
        "\n".join(examples("python.md", "python")).replace("port=8080", "port=0").replace("=1883", f"={free_port()}")
    )
    (tmp_path / "examples.py").write_text(program)
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 0, run.stderr
    assert "front: pressure warning" in run.stdout and "To the radio: front: density warning" in run.stdout

    import pedpy

    table = pedpy.load_trajectory(trajectory_file=tmp_path / "people.txt")
    assert list(api.analyze(tmp_path / "site.toml", table)) == list(
        api.analyze(tmp_path / "site.toml", tmp_path / "people.txt")
    )
