"""Streams with bad timestamps, seams and damage give no false alert and no wrong speed."""

from functools import cache

import av
import cv2
import numpy as np
import pytest

from crowdbaro.config.site import Site
from crowdbaro.core.frame import Gate
from crowdbaro.pipeline.ingest import open_sources
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.setup import build_rig
from crowdbaro.runtime.recorded import analyse_recordings
from crowdbaro.sim.demo import SIZE, DrawnCamera
from crowdbaro.sim.figures import Figures, spaced_points
from tests.support.clips import stage_camera, stage_site, write_video
from tests.support.watching import frame_of

SPEED = 0.25
TIMES = np.arange(150) / 10
REST = spaced_points(np.random.default_rng(1), np.array([-5, -1]), np.array([12, 8]), 4.5)
MARCH = DrawnCamera(
    stage_camera().camera,
    Figures.random(np.random.default_rng(1), len(REST), 0, 1),
    lambda t_s: REST + [SPEED * t_s, 0],
)
drawn = cache(lambda t_s: MARCH.picture(t_s))


class Stream:
    def __init__(self, moments, stamps, size=lambda t_s: SIZE):
        self._frames, self.gate = list(zip(moments.round(2).tolist(), stamps.tolist(), strict=True)), Gate()
        self._size = size

    def frames(self):
        return (frame_of(cv2.resize(drawn(t_s), self._size(t_s)), stamp) for t_s, stamp in self._frames)


def analysed(site, source=None):
    rig = build_rig(site, source and {"stage": source}, live=False)
    return list(analyse_recordings(rig, Monitor(site, rig.views), 1))


def assert_calm_and_true(ticks, right=0.9):
    assert [event for tick in ticks for event in tick.events if event.kind == "pressure"] == []
    speeds = np.array([tick.readings[0].speed_m_s for tick in ticks], float)
    assert np.mean(abs(speeds[np.isfinite(speeds)] / SPEED - 1) < 0.2) >= right
    assert ticks[-1].readings[0].turbulence_max < 0.01


UNEVEN = TIMES[np.random.default_rng(0).random(len(TIMES)) < 0.65]
LATER = TIMES > 6


@pytest.mark.parametrize(
    "stream",
    [
        Stream(TIMES.repeat(2), TIMES.repeat(2)),
        Stream(TIMES, TIMES + 90_000 * LATER),
        Stream(TIMES, TIMES + 0.3 * LATER),
        Stream(TIMES, TIMES - 5 * LATER),
        Stream(TIMES, np.where(np.arange(150) % 7 == 2, np.nan, TIMES)),
        Stream(UNEVEN, UNEVEN),
        Stream(TIMES, TIMES, lambda t_s: (1154, 650) if t_s > 6 else SIZE),
        Stream(TIMES - 6.2 * (TIMES > 6.1), TIMES),
    ],
    ids=["repeat", "leap", "slip", "run backward", "go missing", "variable rate", "another size", "a loop's seam"],
)
def test_odd_timestamps_and_seams(tmp_path, stream):
    assert_calm_and_true(analysed(Site.load(stage_site(tmp_path, "simulated://odd")), stream))


@pytest.fixture(scope="module")
def marching(tmp_path_factory):
    """It declares 25 frames a second, and has ten."""
    return write_video(tmp_path_factory.mktemp("march") / "video.mkv", map(drawn, TIMES.round(2).tolist()), TIMES)


def test_a_wrong_declared_frame_rate(tmp_path, marching, ingest):
    assert_calm_and_true(analysed(Site.load(stage_site(tmp_path, marching, f'ingest = "{ingest}"'))), right=0.97)


def test_damaged_packets_give_no_reading_of_the_smear(tmp_path, marching, ingest):
    rng = np.random.default_rng(0)
    with av.open(str(marching)) as source, av.open(str(tmp_path / "damaged.mkv"), "w") as damaged:
        stream = damaged.add_stream_from_template(source.streams.video[0])
        for index, packet in enumerate(each for each in source.demux() if each.size):
            if 12 <= index < 66:
                data = np.frombuffer(bytes(packet), np.uint8).copy()
                data[len(data) // 4 :] = rng.integers(4, 256, len(data) - len(data) // 4)
                packet.update(data.tobytes())
            packet.stream = stream
            damaged.mux(packet)
    ticks = analysed(Site.load(stage_site(tmp_path, "damaged.mkv", f'ingest = "{ingest}"')))
    assert ticks[25].readings[0].count is None
    assert next(event.t_s for tick in ticks for event in tick.events if event.kind == "blind") < 1.2 + 5
    assert_calm_and_true(ticks)


def test_a_hardware_decoders_format_gives_the_same_planes(tmp_path, gstreamer):
    def planes(pixel_format):
        pipeline = (
            f"videotestsrc num-buffers=1 pattern=smpte75 ! video/x-raw,format={pixel_format},width=322,height=182"
        )
        return next(open_sources(Site.load(stage_site(tmp_path, pipeline)))[1]["stage"].frames()).planes

    assert all(np.array_equal(*pair) for pair in zip(planes("NV12"), planes("I420"), strict=True))


def test_a_shut_gate_spares_the_decoder(tmp_path, marching, ingest):
    source = open_sources(Site.load(stage_site(tmp_path, marching, f'ingest = "{ingest}"')), live=False)[1]["stage"]
    source.gate.key_frames_only = True
    assert [frame.t_s for frame in source.frames() if frame.t_s >= 1] == pytest.approx(range(1, 15))
