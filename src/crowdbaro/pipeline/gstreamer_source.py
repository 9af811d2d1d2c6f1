"""Frames through GStreamer's appsink. Importing this fails where GStreamer isn't installed."""

import ctypes
import os
import re
import sys
from _thread import get_ident
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import gi
import numpy as np

from crowdbaro.config.sources import redacted, source_kind
from crowdbaro.core.frame import CONNECT_S, SILENCE_S, Frame, Gate, Planes, SourceError

if sys.platform == "linux":
    # GStreamer brings libunwind, whose functions would shadow GCC's; OpenVINO's first C++ exception then aborts.
    ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)
gi.require_versions({"Gst": "1.0", "GstVideo": "1.0"})
from gi.repository import GLib, Gst, GstVideo  # noqa: E402

Gst.init(None)
ELEMENTS = ("uridecodebin", "videoconvert", "videoflip", "appsink", "rtspsrc", "avdec_h264")
if missing := [name for name in ELEMENTS if not Gst.ElementFactory.find(name)]:
    raise ImportError(f"GStreamer lacks {', '.join(missing)}")

# These exist only where NVIDIA's driver does. Before GStreamer 1.24 they rank no higher than the software decoders.
NVDEC = [factory for name in ("nvh264dec", "nvh265dec") if (factory := Gst.ElementFactory.find(name))]
for factory in NVDEC:
    factory.set_rank(Gst.Rank.PRIMARY + 1)

VERSION = Gst.version_string() + " with NVDEC" * bool(NVDEC)
POLL_S = 0.1
HEADS = {
    "file": "uridecodebin name=source",
    "url": "uridecodebin name=source",
    "device": "v4l2src name=source ! decodebin",
}
# NV12 is what hardware decoders give. Converting it would cost each frame, and most frames are skipped.
UPRIGHT = "videoconvert ! video/x-raw,format={I420,NV12} ! videoflip video-direction=auto"
# With no buffer mode, timestamps are the camera's own; any other bends them towards arrival times.
RTSP_SETTINGS = {"protocols": "tcp", "buffer-mode": "none", "latency": "100"}


class GStreamerSource:
    def __init__(self, source: str, live: bool = True) -> None:
        """Unless it is `live`, a written pipeline is read like a file: every frame, as fast as they are taken."""
        self._source, self._kind, self.gate = source, source_kind(source), Gate()
        self._live = live and self._kind != "file"

    def frames(self) -> Generator[Frame, None, None]:
        pipeline = self._build()
        sink, bus = pipeline.get_by_name("crowdbaro"), pipeline.get_bus()
        try:
            # A written pipeline that reads a file must be held to its own speed. Holding a camera would only delay it.
            paces_itself = pipeline.set_state(Gst.State.PAUSED) == Gst.StateChangeReturn.NO_PREROLL
            sink.set_property("sync", self._live and self._kind == "pipeline" and not paces_itself)
            pipeline.set_state(Gst.State.PLAYING)
            patience_s = CONNECT_S
            while patience_s > 0:
                sample = sink.emit("try-pull-sample", int(POLL_S * Gst.SECOND))
                if error := bus.pop_filtered(Gst.MessageType.ERROR):
                    raise SourceError(redacted(error.parse_error()[0].message.rstrip(".")))
                if sample:
                    yield _timed(sample)
                    patience_s = SILENCE_S if self._live else CONNECT_S
                elif sink.get_property("eos"):
                    return
                else:
                    patience_s -= POLL_S
            raise SourceError("it stopped answering")
        finally:
            pipeline.set_state(Gst.State.NULL)

    def _build(self) -> Any:
        # Pipelines are often written for OpenCV, with an appsink of their own.
        head = HEADS.get(self._kind) or re.sub(r"!\s*appsink\b[^!]*$", "", self._source)
        sink = f"appsink name=crowdbaro max-buffers=2 drop={self._live} sync=false"  # live, the newest frame wins
        try:
            pipeline = Gst.parse_launch_full(f"{head} ! {UPRIGHT} ! {sink}", None, Gst.ParseFlags.FATAL_ERRORS)
        except GLib.Error as error:
            raise SourceError(redacted(error.message)) from None
        # Set as a property, so that nothing in an address or a file's name is read as pipeline syntax.
        if self._kind == "pipeline":
            pipeline.iterate_recurse().foreach(_keep_camera_time)
        else:
            address = Path(self._source).as_uri() if self._kind == "file" else self._source
            pipeline.get_by_name("source").set_property("device" if self._kind == "device" else "uri", address)
        pipeline.connect("deep-element-added", lambda _pipeline, _bin, element: _tune(element, self.gate))
        return pipeline


def _tune(element: Any, gate: Gate) -> None:
    name = element.get_factory().get_name() if element.get_factory() else ""
    if name == "rtspsrc":
        for key, value in RTSP_SETTINGS.items():
            Gst.util_set_object_arg(element, key, value)
    elif name.startswith("avdec_") and element.find_property("max-threads"):
        element.set_property("max-threads", 1)
        element.set_property("output-corrupt", False)  # the grey smear before a key frame would count as nobody
    if name.startswith(("avdec_h26", "nvh26")):
        element.get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, _at_gate, gate)
        element.get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, _unless_spoiled, gate)


def _at_gate(_pad: Any, probe: Any, gate: Gate) -> Any:
    buffer, _decoding[get_ident()] = probe.get_buffer(), gate
    passes = gate.passes(not buffer.has_flags(Gst.BufferFlags.DELTA_UNIT), buffer.pts / Gst.SECOND)
    return Gst.PadProbeReturn.OK if passes else Gst.PadProbeReturn.DROP


def _unless_spoiled(_pad: Any, _probe: Any, gate: Gate) -> Any:
    return Gst.PadProbeReturn.DROP if gate.spoiled else Gst.PadProbeReturn.OK


def _on_log(category: Any, level: Any, *_: Any) -> None:
    """libav patches a damaged frame up and passes it on. Only its log tells, from the thread that is decoding."""
    if level == Gst.DebugLevel.ERROR and category.get_name() == "libav" and (gate := _decoding.get(get_ident())):
        gate.spoil()


_decoding: WeakValueDictionary[int, Gate] = WeakValueDictionary()
if "GST_DEBUG" not in os.environ:
    Gst.debug_remove_log_function(None)  # the one that prints
Gst.debug_set_active(True)
Gst.debug_set_threshold_for_name("libav", Gst.DebugLevel.ERROR)
Gst.debug_add_log_function(_on_log)


def _keep_camera_time(element: Any) -> None:
    if element.get_factory() and element.get_factory().get_name() == "rtspsrc":
        Gst.util_set_object_arg(element, "buffer-mode", RTSP_SETTINGS["buffer-mode"])


def _timed(sample: Any) -> Frame:
    pts, caps = sample.get_buffer().pts, sample.get_caps().get_structure(0)
    t_s = np.nan if pts == Gst.CLOCK_TIME_NONE else pts / Gst.SECOND
    return Frame(t_s, (caps.get_value("width"), caps.get_value("height")), partial(_planes, sample))


def _planes(sample: Any) -> Planes:
    buffer, info = sample.get_buffer(), GstVideo.VideoInfo.new_from_caps(sample.get_caps())
    layout = GstVideo.buffer_get_video_meta(buffer) or info  # rows are padded, and a decoder may pad them further
    data, half = buffer.extract_dup(0, buffer.get_size()), ((info.height + 1) // 2, (info.width + 1) // 2)
    if info.finfo.format == GstVideo.VideoFormat.NV12:
        luma = np.ndarray((info.height, info.width), np.uint8, data, layout.offset[0], (layout.stride[0], 1))
        u, v = (np.ndarray(half, np.uint8, data, layout.offset[1] + first, (layout.stride[1], 2)) for first in (0, 1))
        return luma, u, v
    y, u, v = (
        np.ndarray(shape, np.uint8, data, layout.offset[plane], (layout.stride[plane], 1))
        for plane, shape in enumerate([(info.height, info.width), half, half])
    )
    return y, u, v
