"""Looking back at an analysed recording: tune, map and report."""

import json
import re

import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely

from crowdbaro.sim import crowds
from tests.support.programs import crowdbaro

# The site's y axis points east, so its x axis points south.
SITE = """name = "square"
origin = { latitude = 48.0, longitude = 11.0, y_bearing_deg = 90 }
walkable = [[[-10, 0], [18, 0], [18, 4], [-10, 4]]]
zones."a<b>".polygon = [[0, 0], [8, 0], [8, 4], [0, 4]]
lines.gate.ends = [[4, 4], [4, 0]]
"""
METRES_PER_DEGREE = np.array([74_625, 111_190])  # east and north, there


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, tracks = tmp_path_factory.mktemp("review"), crowds.CASES["a standing crowd surges"].tracks(0)
    rows = np.column_stack([tracks.person, tracks.t_s * 5, tracks.world])
    np.savetxt(folder / "people.txt", rows, "%.0f %.0f %.3f %.3f", header="framerate: 5\nid frame x/m y/m")
    (folder / "site.toml").write_text(SITE)
    assert not crowdbaro("analyze", "site.toml", "--trajectories", "people.txt", "--out", "out", cwd=folder).stderr
    return folder


def events(folder):
    return [json.loads(line) for line in (folder / "out/alerts.jsonl").read_text().splitlines()]


def degrees(x, y):
    return np.array([11, 48]) + np.array([y, -x]) / METRES_PER_DEGREE


def test_an_alert_says_where_how_much_since_when_and_whether_it_grows(folder):
    first, second = (event for event in events(folder) if event["kind"] == "pressure")
    assert (first["level"], second["level"], first["trend"]) == ("warning", "critical", "growing")
    assert first["since_s"] == second["since_s"] == pytest.approx(first["t_s"] - 3)
    assert (first["longitude"], first["latitude"]) == pytest.approx(degrees(*first["where"]), abs=2e-7)
    assert (folder / "out/lines.csv").read_text().startswith("t_s,line,forward_per_s,backward_per_s,coverage\n")


def tuned(folder, *options):
    result = crowdbaro("tune", "out", *options, cwd=folder)
    return [part.splitlines()[1:] for part in result.stdout.split("With these settings")], result.stderr


def test_tune_gives_the_same_alerts_under_the_same_settings(folder):
    (happened, again), _ = tuned(folder)
    assert happened == again and len(happened) == 2


def test_tune_shows_what_other_thresholds_would_do(folder):
    (happened, tried), _ = tuned(folder, "--set", "pressure.warning=0.2", "--set", "pressure.critical=0.3")
    assert "pressure" in happened[1] and happened[1].endswith("(would not fire)")
    assert tried == happened[:1]
    (folder / "other.toml").write_text(SITE + "alerts.pressure.hold_s = 0")
    (happened, tried), _ = tuned(folder, "--site", "other.toml")
    assert float(tried[1].split()[0]) == pytest.approx(float(happened[1].split()[0]) - 3)
    assert "did you mean 'warning'" in tuned(folder, "--set", "pressure.warnig=1")[1]


def test_a_geotiff_puts_the_field_where_gdal_finds_it(folder):
    assert not crowdbaro("map", "out", "--out", "field.tif", "--at", 30, cwd=folder).stderr
    with rasterio.open(folder / "field.tif") as raster:
        places = rasterio.warp.transform("EPSG:4326", raster.crs, *np.transpose([degrees(4, 3.5), degrees(4, -1)]))
        inside, behind_the_wall = raster.sample(zip(*places, strict=True))
        assert raster.descriptions[:3] == ("density", "pressure", "turbulence")
    assert inside[0] == pytest.approx(5, abs=0.5) and inside[2] > 0.02
    assert np.isnan(behind_the_wall).all()


def test_geojson_holds_zones_cells_and_alerts(folder):
    assert "as at" in crowdbaro("map", "out", "--out", "all.geojson", cwd=folder).stdout
    features = json.loads((folder / "all.geojson").read_text())["features"]
    zones, cells, alerts = (
        [each for each in features if each["properties"]["layer"] == name] for name in ("zone", "cell", "alert")
    )
    outline = shapely.geometry.shape(zones[0]["geometry"])
    assert outline.centroid.coords[0] == pytest.approx(degrees(4, 2), abs=1e-6) and outline.exterior.is_ccw
    assert (
        max(cell["properties"]["turbulence"] for cell in cells)
        >= zones[0]["properties"]["turbulence_max"] - 0.001
        > 0.02
    )
    assert [alert["properties"]["kind"] for alert in alerts] == ["density", "pressure"]
    assert outline.buffer(1e-6).contains(shapely.geometry.shape(alerts[1]["geometry"]))
    assert "it runs from 0.0 s to 39.8 s" in crowdbaro("map", "out", "--out", "a.tif", "--at", 99, cwd=folder).stderr


def test_the_report_is_one_page_that_keeps_names_as_text(folder):
    assert crowdbaro("report", "--data-dir", "out", "--out", "report.html", cwd=folder).returncode == 0
    page = (folder / "report.html").read_text()
    peak = np.nanmax(np.genfromtxt(folder / "out/readings.csv", delimiter=",", names=True)["turbulence_max"])
    assert f"{peak:.3f}" in page and "0.02 and 0.04, held 3 s" in page
    assert "a&lt;b&gt;" in page and "a<b>" not in page
    assert not re.search(r"\b(src|href)=|<script|https?:", page)
