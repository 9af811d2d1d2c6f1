import csv
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.clips import ONSET_S, stage_camera, stage_site, write_video
from tests.support.programs import crowdbaro


def analysed(site, *options):
    result = crowdbaro("analyze", site, "--out", site.parent / "out", *options)
    assert result.returncode == 0, result.stderr
    with (site.parent / "out/readings.csv").open() as file:
        readings = list(csv.DictReader(file))
    return readings, [json.loads(line) for line in (site.parent / "out/alerts.jsonl").read_text().splitlines()]


def test_analyze_catches_the_surge_and_counts_nobody_twice(tmp_path, surge_clip, ingest):
    readings, events = analysed(stage_site(tmp_path, surge_clip, f'ingest = "{ingest}"', cameras=("one", "two")))
    assert [float(row["t_s"]) for row in readings] == pytest.approx(np.arange(120) / 5)
    assert readings[0]["pressure_max"] == ""
    assert float(readings[-1]["count"]) == pytest.approx(len(stage_camera().positions(0)), rel=0.12)
    assert ONSET_S < next(event["t_s"] for event in events if event["kind"] == "pressure") < ONSET_S + 8
    assert "blind" not in {event["kind"] for event in events}


def test_a_recording_that_goes_dark_reads_as_blind(tmp_path):
    pictures = [stage_camera().picture(step / 5) for step in range(5)]
    video = write_video(tmp_path / "video.mp4", pictures + [pictures[0] * 0] * 30, np.arange(35) / 5)
    readings, events = analysed(stage_site(tmp_path, video))
    assert (readings[-1]["count"], readings[-1]["coverage"]) == ("", "0.0")
    assert [(event["kind"], event["state"]) for event in events] == [("blind", "firing")]


def test_analyze_takes_trajectories_and_no_camera(tmp_path):
    (tmp_path / "people.txt").write_text("".join(f"1 {frame} {100 + frame} 300\n" for frame in range(200)))
    readings, events = analysed(
        stage_site(tmp_path, None, cameras=()), "--trajectories", tmp_path / "people.txt", "--fps", 25, "--unit", "cm"
    )
    assert {row["count"] for row in readings} == {"1.0"}
    assert (readings[30]["pressure_max"], events) == ("0.0", [])


@pytest.mark.parametrize("command", ["analyze", "run"])
@pytest.mark.parametrize(
    ("source", "cause"), [("missing.mp4", "there is no file"), ("site.toml", "can't use site.toml: ")]
)
def test_an_unreadable_source_is_named_and_earlier_results_are_kept(tmp_path, command, source, cause):
    (tmp_path / "readings.csv").write_text("earlier")
    result = crowdbaro(
        command, site := stage_site(tmp_path, source), "--out" if command == "analyze" else "--data-dir", tmp_path
    )
    assert result.returncode == 1
    assert result.stderr.startswith(f"crowdbaro: {site}: cameras.stage.source: {cause}")
    assert result.stderr.count("\n") == 1
    assert (tmp_path / "readings.csv").read_text() == "earlier"


def test_a_zone_that_no_camera_sees_is_refused(tmp_path, surge_clip):
    site = stage_site(tmp_path, surge_clip, tail="[zones.behind]\npolygon = [[0, -30], [5, -30], [5, -20]]")
    assert "zones.behind: no camera sees it" in crowdbaro("analyze", site, "--out", tmp_path).stderr


def test_count_names_a_broken_file_and_counts_the_rest(tmp_path):
    Image.fromarray(stage_camera().picture(0)).save(tmp_path / "crowd.png")
    (tmp_path / "broken.jpg").write_bytes(b"")
    result = crowdbaro("count", "broken.jpg", "crowd.png", "--json", cwd=tmp_path)
    assert json.loads(result.stdout) == {
        "image": "crowd.png",
        "count": pytest.approx(len(stage_camera().positions(0)), rel=0.1),
    }
    assert result.returncode == 1
    assert "broken.jpg: not a picture" in result.stderr


def test_locate_prints_a_line_for_each_pixel(tmp_path):
    (u, v), site = stage_camera().camera.project(np.array([3, 4, 1.2])), stage_site(tmp_path, "unused.mp4")
    head, sky = crowdbaro("locate", site, "stage", "--height", 1.2, stdin=f"{u},{v}\n384,-5000\n").stdout.splitlines()
    assert [float(value) for value in head.split(",")] == pytest.approx([3, 4], abs=0.01)
    assert sky == ","
    assert "there is no 'mast'; it has stage" in crowdbaro("locate", site, "mast").stderr


def test_the_wheel_holds_the_weights_and_the_page(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, Path(__file__).parents[2]],
        check=True,
        capture_output=True,
    )
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {"crowdbaro/models/weights/csrnet-lite.onnx", "crowdbaro/web/static/vendor/htm-preact.js"} <= set(names)


def test_count_takes_folders_and_videos_and_draws_what_it_found(tmp_path, surge_clip):
    for folder in ("north", "south"):
        (tmp_path / "in" / folder).mkdir(parents=True)
        Image.fromarray(stage_camera().picture(0)).save(tmp_path / "in" / folder / "frame.png")
    result = crowdbaro(
        "count", tmp_path / "in", surge_clip, "--json", "--points", "--every", 10, "--draw", tmp_path / "out"
    )
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line.get("t_s") for line in lines] == [None, None, 0, 10, 20]
    assert all(abs(len(line["points"]) - line["count"]) <= 0.51 for line in lines)
    assert [Image.open(path).size for path in (tmp_path / "out").iterdir()] == [(768, 432)] * 5
