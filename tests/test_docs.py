import re
from pathlib import Path

import pytest

from crowdbaro.calibration.site_cameras import site_camera
from crowdbaro.config.site import Site
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.sight import Sight
from crowdbaro.receivers.channels import channels
from tests.support import datasets
from tests.support.manual import ROOT, example, examples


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


def test_the_manuals_receivers_are_sound(monkeypatch):
    monkeypatch.setenv("SECURITY_SECRET", "sixteen bytes or more")
    monkeypatch.setenv("BOT_TOKEN", "123456789:abcdefg_hijklmnop")
    text = "\n".join([example("site-file.md", "toml"), *examples("integrating.md", "toml")])
    assert list(channels(Site.parse(text, Path("site.toml")))) == ["security", "stewards", "police"]


def test_the_worked_calibrations_agree(tmp_path):
    planned, surveyed = (
        site_camera(Site.load(ROOT / "calibration" / name), "mast") for name in ("mast.toml", "surveyed.toml")
    )
    assert surveyed.position == pytest.approx(planned.position, abs=0.1)


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    page.name
                )
