import pytest

from crowdbaro.calibration.site_cameras import site_camera
from crowdbaro.config.site import Site
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.sight import Sight
from tests.support import datasets
from tests.support.manual import ROOT, example


@pytest.mark.parametrize(
    "text", [example("site-file.md", "toml"), (ROOT / "pipeline/north-gate.toml").read_text()], ids=["manual", "file"]
)
def test_the_example_sites_cover_their_zones(tmp_path, text):
    (tmp_path / "site.toml").write_text(text)
    site = Site.load(tmp_path / "site.toml")
    views = {name: Sight(site_camera(site, name), site.ground(), 1.7).view for name in site.cameras}
    assert min(Monitor(site, views).full_coverage.values()) > 0.98


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(datasets.nwpu(tmp_path / "NWPU-Crowd").parent)
    exec(example("training.md", "python"))
    count, points, labelled, _ = map(float, capsys.readouterr().out.split())
    assert points == round(count) == pytest.approx(labelled, abs=1)
