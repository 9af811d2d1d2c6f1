from pathlib import Path

import pytest

from crowdbaro.config.draft import Draft, draft_of, edited
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError

TEXT = """# Surveyed in May
name = "gate"

[cameras.mast]  # on the lamp post
source = "videotestsrc ! videoconvert"
image_size = [640, 480]
points = [
  { pixel = [10, 400], world = [0, 0] },  # drain
  { pixel = [600, 400], world = [9, 0] },  # wrong
  { pixel = [500, 100], world = [9, 9] },  # bollard
  { pixel = [100, 100], world = [0, 9] },
  { pixel = [300, 200], world = [4.123456, 5] },  # manhole
]

[zones.front]
polygon = [[0, 0], [9, 0], [9, 9]]  # to the kerb
alerts.density = { warning = 3.5 }

[zones.back]
polygon = [[0, 0], [0, 9], [9, 9]]
"""
TICKETS = {"camera:mast": "videotestsrc ! videoconvert", "new": "rtsp://127.0.0.1/two"}


def saved(change, text=TEXT):
    site = Site.parse(text, Path("site.toml"))
    keys = draft_of(site).model_dump()
    change(keys)
    result = edited(text, site, Draft.model_validate(keys), TICKETS)
    return result, Site.parse(result, Path("site.toml"))


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n")])
def test_a_draft_that_changes_nothing_writes_the_same_text(text):
    assert saved(lambda keys: None, text)[0] == text


def test_changes_keep_the_comments_and_the_keys_that_the_page_does_not_know():
    def change(keys):
        del keys["cameras"]["mast"]["points"][1], keys["zones"]["back"]
        keys["cameras"]["mast"]["masks"] = [[[0, 0], [50, 0], [50, 50]]]
        keys["cameras"]["two"] = keys["cameras"]["mast"] | {"ticket": "new"}
        keys["zones"]["front"] |= {"polygon": [[0, 0], [8, 0], [8, 8]], "instruction": 'Say "stop"\n[mqtt]'}
        keys["zones"]["a.path"] = {"polygon": [[0, 0], [0, 5], [5, 5]], "use": "walkway"}
        keys["walls"] = [[[20, 20], [30, 20], [30, 30]]]

    text, site = saved(change)
    assert all(f"# {words}" in text for words in ("Surveyed in May", "on the lamp post", "to the kerb"))
    assert "[9, 9] },  # bollard" in text and "[4.123456, 5] },  # manhole" in text and "wrong" not in text
    assert list(site.zones) == ["front", "a.path"] and site.zones["front"].instruction == 'Say "stop"\n[mqtt]'
    assert [site.rules(zone).density.warning for zone in site.zones] == [3.5, 2]
    assert (site.cameras["two"].source, len(site.cameras["mast"].masks), len(site.walls)) == (TICKETS["new"], 1, 1)


def test_a_site_in_degrees_stays_in_degrees():
    text = 'name = "a"\ncrs = "WGS84"\nzones.a.polygon = [[11, 48], [11.0002, 48], [11, 48.0002]]\n'
    _, site = saved(lambda keys: keys["zones"].update(b={"polygon": [[0, 0], [10, 0], [0, 10]]}), text)
    assert site.zones["b"].polygon[0] == (11, 48)
    assert site.zone_areas()["b"].area == pytest.approx(50, abs=0.02)


@pytest.mark.parametrize("ticket", ["other.mp4", "videotestsrc ! fakesink"])
def test_a_draft_cannot_name_a_path_or_a_pipeline(ticket):
    with pytest.raises(InputError, match="no longer known"):
        saved(lambda keys: keys["cameras"]["mast"].update(ticket=ticket))
