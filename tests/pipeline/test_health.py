"""A camera that fails while frames still arrive. Its ground must go blind, and a sound camera's must not."""

from functools import cache

import av
import cv2
import numpy as np
import pytest

from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.runtime.landmark_files import LandmarkFile
from crowdbaro.sim.demo import SIZE, demo_site
from crowdbaro.sim.scenery import furnished, litter
from tests.support.clips import stage_camera, write_video
from tests.support.watching import flickering, frame_of, from_above, shaken, step_for, watched

FAULT_S = 35
TIMES = 33 + np.arange(60) / 5
NOISE = np.random.default_rng(0).normal(0, 2, (SIZE[1] + 60, SIZE[0], 1)).astype(np.float32)
ELSEWHERE = cv2.resize(litter(np.random.default_rng(1), (SIZE[0] // 2, SIZE[1] // 2)), SIZE)


class Filmed:
    """A drawn camera whose pictures are drawn once for all tests."""

    def __init__(self, drawn, scenery=False):
        self.camera, self._drawn = drawn.camera, cache(drawn.picture)
        rng = np.random.default_rng(5)
        self._scenery = furnished(rng, litter(rng, (SIZE[0], 110))) if scenery else None

    def picture(self, t_s):
        picture = self._drawn(t_s).copy()
        if self._scenery is not None:
            picture[:110] = self._scenery
        return picture


STAGE, FILLED = Filmed(stage_camera(), scenery=True), Filmed(from_above(0.01))


def noisy(picture, t_s):
    return (picture + NOISE[round(t_s * 35) % 60 :][: SIZE[1]]).clip(0, 255).astype(np.uint8)


def captioned(picture, t_s):
    return cv2.putText(
        picture.copy(), f"CAM 1  21:04:{t_s:04.1f}", (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (200,) * 3, 2
    )


def failing(fault, until_s=np.inf):
    return lambda picture, t_s: captioned(noisy(fault(picture) if FAULT_S <= t_s < until_s else picture, t_s), t_s)


def moved(shift=(0, 0), turn_deg=0, zoom=1):
    matrix = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), turn_deg, zoom) + np.outer(shift, [0, 0, 1])
    return lambda picture: cv2.warpAffine(picture, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)


def half_covered(grey):
    return lambda picture: np.where(np.arange(SIZE[0])[:, None] < SIZE[0] // 2, np.uint8(grey), picture)


def events_of(ticks, kind):
    return [event for tick in ticks for event in tick.events if event.kind == kind]


@pytest.mark.parametrize(
    ("camera", "fault", "cause"),
    [
        (STAGE, lambda picture: picture // 16, "too dark"),
        (STAGE, lambda picture: np.full_like(picture, 110), "blank"),
        (STAGE, lambda picture: np.full_like(picture, 255), "blank"),
        (STAGE, lambda picture: cv2.GaussianBlur(picture, (0, 0), 3.5), "blurred"),
        (STAGE, moved((25, 10)), "moved"),
        (STAGE, moved(turn_deg=8), "moved"),
        (STAGE, moved(zoom=1.2), "moved"),
        (STAGE, lambda picture: ELSEWHERE, "same place"),
        (FILLED, moved((50, 20)), "moved"),
        (FILLED, lambda picture: ELSEWHERE, "same place"),
    ],
)
def test_a_failed_picture_goes_blind_says_why_and_rings_nothing_else(camera, fault, cause):
    ticks = watched(camera, TIMES, failing(fault))
    blind = events_of(ticks, "blind")[-1]
    assert (blind.level, blind.state) == ("critical", "firing") and cause in blind.text
    assert FAULT_S < blind.t_s < FAULT_S + 7
    assert ticks[-1].readings[0].count is None
    assert events_of(ticks, "pressure") == []


@pytest.mark.parametrize("grey", [0, 120, 255])
def test_a_half_covered_picture_loses_half_its_ground(grey):
    ticks = watched(STAGE, TIMES, failing(half_covered(grey)))
    (blind,) = events_of(ticks, "blind")
    assert blind.level == "warning" and "covered" in blind.text
    assert 0.3 < ticks[-1].readings[0].coverage < 0.55
    assert 3.5 < ticks[22].readings[0].density_max < 6


@pytest.mark.parametrize("fault", [half_covered(120), moved((25, 10)), lambda picture: cv2.blur(picture, (13, 13))])
def test_a_mended_picture_is_measured_again_and_its_pressure_only_after_a_whole_window(fault):
    readings = [tick.readings[0] for tick in watched(STAGE, TIMES, failing(fault, until_s=40.5))]
    assert min(reading.coverage for reading in readings) < 0.6
    assert readings[-1].coverage == readings[0].coverage > 0.95
    assert readings[-1].motion_coverage < 0.6


@pytest.mark.parametrize("camera", [STAGE, FILLED])
@pytest.mark.parametrize(
    "spoil",
    [shaken, flickering, failing(lambda picture: picture // 3), failing(moved((4, 3))), failing(np.zeros_like, 35.3)],
    ids=["shaken", "stage lights", "dimmed", "nudged", "a moment's blackout"],
)
def test_a_sound_camera_stays_in_sight(camera, spoil):
    ticks = watched(camera, TIMES, spoil)
    assert events_of(ticks, "blind") == events_of(ticks, "pressure") == []
    assert ticks[-1].readings[0].pressure_max is not None


@pytest.mark.parametrize("frozen", [True, False])
def test_an_encoded_freeze_is_told_from_a_still_crowd(tmp_path, frozen):
    def picture(t_s):
        then_s = min(t_s, FAULT_S) if frozen else t_s
        return captioned(noisy(STAGE.picture(then_s if frozen else 33.0), then_s), t_s)

    with av.open(str(write_video(tmp_path / "video.mp4", map(picture, TIMES.tolist()), TIMES))) as video:
        decoded = iter([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])
    blind = events_of(watched(STAGE, TIMES, lambda *_: next(decoded)), "blind")
    assert ["frozen" in event.text and event.t_s < FAULT_S + 7 for event in blind] == [True] * frozen


def test_a_picture_that_was_frozen_from_the_start():
    step, picture = step_for(STAGE.camera), STAGE.picture(0)
    for t_s in range(6):
        step(frame_of(picture, t_s))
    with pytest.raises(UnusablePictureError, match="frozen"):
        step(frame_of(picture, 6))
    assert step(frame_of(STAGE.picture(1), 7)).people.sum() > 100


def test_a_restart_does_not_forget_a_knock_and_a_new_calibration_does(tmp_path):
    def restarted(config, spoil):
        step = step_for(STAGE.camera)
        kept = LandmarkFile(tmp_path, "stage", config, step.aim)
        ticks = watched(STAGE, TIMES[:25], spoil, step=step)
        kept.save()
        return ticks[-1].readings[0].coverage

    config, knocked = demo_site()[0].cameras["stage"], lambda picture, t_s: moved((25, 10))(picture)
    assert restarted(config, noisy) > 0.95
    assert restarted(config, knocked) == 0
    assert restarted(config.model_copy(update={"points": config.points[::-1]}), knocked) > 0.95
