"""One contract, for both ways of reading a camera."""

import signal
from itertools import islice

import numpy as np
import pytest

from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.core.frame import Frame, SourceError
from crowdbaro.pipeline.ingest import Playhead, open_sources, sampled
from crowdbaro.pipeline.pixels import rgb
from tests.support.clips import stage_site, write_video
from tests.support.programs import free_port


def opened(folder, source, ingest, live=True):
    library, sources = open_sources(Site.load(stage_site(folder, source, f'ingest = "{ingest}"')), live)
    assert library.lower().startswith(ingest)
    return sources["stage"]


def two_colours(width, height):
    picture = np.full((height, width, 3), (200, 40, 40), np.uint8)
    picture[:, width // 2 :] = (40, 40, 200)
    return picture


def test_a_file_keeps_its_own_uneven_timestamps(tmp_path, ingest):
    times_s = [0, 0.04, 0.08, 0.2, 0.25, 0.7, 0.74]
    video = write_video(tmp_path / 'a #1 100% ! "b".mp4', [two_colours(64, 48)] * 7, times_s)
    assert [frame.t_s for frame in opened(tmp_path, video, ingest).frames()] == pytest.approx(times_s, abs=1e-3)


@pytest.mark.parametrize(
    ("size", "codec", "pixel_format"),
    [((854, 480), "libx264", "yuv420p"), ((321, 241), "libx264", "yuv444p"), ((322, 242), "mjpeg", "yuvj422p")],
)
def test_padded_rows_and_other_pixel_formats_give_the_same_picture(tmp_path, ingest, size, codec, pixel_format):
    video = write_video(tmp_path / "video.mkv", [two_colours(*size)] * 3, [0, 0.04, 0.08], codec, pixel_format)
    frame, *_ = opened(tmp_path, video, ingest).frames()
    assert frame.size == size
    away_from_the_edge = np.r_[0:28, 36:64]
    assert np.abs(rgb(frame, (64, 32)).astype(int) - two_colours(64, 32))[:, away_from_the_edge].max() < 25


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_rotation_is_obeyed(tmp_path, ingest, turns):
    upright = two_colours(96, 64)
    video = write_video(
        tmp_path / "phone.mp4", [np.rot90(upright, -turns).copy()] * 3, [0, 0.04, 0.08], rotation=90 * turns
    )
    frame, *_ = opened(tmp_path, video, ingest).frames()
    assert frame.size == (96, 64)
    assert np.abs(rgb(frame, (96, 64)).astype(int) - upright)[:, :40].max() < 25


def test_sound_and_reordered_frames_change_nothing(tmp_path, ingest, started):
    inputs = ["-f", "lavfi", "-i", "sine", "-f", "lavfi", "-i", "testsrc=size=160x90:rate=25", "-map", 0, "-map", 1]
    started(
        "ffmpeg",
        "-v",
        "error",
        *inputs,
        "-t",
        2,
        "-c:v",
        "libx264",
        "-bf",
        3,
        "-pix_fmt",
        "yuv420p",
        tmp_path / "camera.ts",
    ).wait()
    assert np.diff([frame.t_s for frame in sampled(opened(tmp_path, "camera.ts", ingest))]) == pytest.approx(
        [0.2] * 9, abs=1e-3
    )


def test_a_file_that_is_no_video_is_an_error(tmp_path, ingest):
    (tmp_path / "notes.mp4").write_text("not a video\n" * 100)
    with pytest.raises(SourceError):
        next(sampled(opened(tmp_path, "notes.mp4", ingest)))


def test_a_missing_device_is_an_error(tmp_path, ingest):
    with pytest.raises(SourceError, match=r"No such file|Cannot identify device"):
        next(opened(tmp_path, "/dev/video987", ingest).frames())


def test_rtsp_keeps_the_cameras_timestamps_and_notices_a_frozen_server(tmp_path, ingest, rtsp_server, surge_clip):
    rtsp_server.play(surge_clip)
    frames = sampled(opened(tmp_path, rtsp_server.url, ingest))
    times_s = [frame.t_s for frame in islice(frames, 14)]
    assert np.diff(times_s[2:]) == pytest.approx(0.2, abs=1e-3)
    rtsp_server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(SourceError, match="stopped answering"):
        list(frames)


def test_an_absent_camera_is_an_error_without_its_password(tmp_path, ingest):
    with pytest.raises(SourceError) as error:
        next(opened(tmp_path, f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/one", ingest).frames())
    assert "hunter2" not in str(error.value)


def test_a_pipeline_string_is_a_source(tmp_path, gstreamer):
    source = opened(tmp_path, "videotestsrc num-buffers=3 ! video/x-raw,width=96,height=54,framerate=10/1", "gstreamer")
    assert [(frame.t_s, frame.size) for frame in source.frames()] == [(t_s, (96, 54)) for t_s in (0, 0.1, 0.2)]


def test_a_recorded_pipeline_gives_every_frame_and_may_end_in_an_appsink(tmp_path, gstreamer, surge_clip):
    source = opened(tmp_path, f"filesrc location={surge_clip} ! decodebin ! appsink drop=true", "gstreamer", live=False)
    assert [frame.t_s for frame in source.frames()] == pytest.approx(np.arange(240) / 10)


def test_a_written_rtsp_pipeline_keeps_the_cameras_timestamps(tmp_path, gstreamer, rtsp_server, surge_clip):
    rtsp_server.play(surge_clip)
    source = opened(tmp_path, f"rtspsrc location={rtsp_server.url} protocols=tcp ! decodebin", "gstreamer")
    assert np.diff([frame.t_s for frame in islice(sampled(source), 12)][2:]) == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize(
    ("source", "live", "cause"),
    [("http://127.0.0.1/mjpeg", True, "must be rtsp"), ("rtsp://127.0.0.1/one", False, "use `run`")],
)
def test_a_source_that_cannot_be_timed_or_never_ends_is_refused(tmp_path, source, live, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, source, "pyav", live)


def test_a_broken_pipeline_string_names_its_fault(tmp_path, gstreamer):
    with pytest.raises(SourceError, match='no element "nosuchsrc"'):
        next(opened(tmp_path, "nosuchsrc ! decodebin", "gstreamer").frames())


def test_a_pipeline_string_needs_gstreamer(tmp_path):
    with pytest.raises(InputError, match=r"cameras\.stage\.source: a GStreamer pipeline needs GStreamer"):
        opened(tmp_path, "videotestsrc ! videoconvert", "pyav")


class Stamps:
    def __init__(self, times_s):
        self._times_s = times_s

    def frames(self):
        yield from (Frame(t_s, (2, 2), tuple) for t_s in self._times_s)


@pytest.mark.parametrize(
    ("fps", "expected"), [(60, 100), (29.97, 100), (25, 100), (12, 100), (7, 100), (5, 100), (2.3, 46)]
)
def test_sampling_gives_five_frames_a_second_or_all_there_are(fps, expected):
    assert len(list(sampled(Stamps(np.arange(round(20 * fps)) / fps)))) == pytest.approx(expected, abs=1)


def test_sampling_skips_repeats_and_follows_a_restart():
    assert [frame.t_s for frame in sampled(Stamps([9, 9, np.nan, 9.2, 9.16, 0, 0.1, 0.2]))] == [9, 9.2, 0, 0.2]


def test_a_stream_without_timestamps_is_an_error():
    with pytest.raises(SourceError, match="no timestamps"):
        list(sampled(Stamps([np.nan] * 100)))


def test_the_playhead_keeps_gaps_and_bridges_clock_jumps():
    playhead = Playhead()
    assert [playhead.advance(t_s) for t_s in (50, 50.2, 60.2, 3, 90_000)] == pytest.approx([0, 0.2, 10.2, 10.4, 10.6])
