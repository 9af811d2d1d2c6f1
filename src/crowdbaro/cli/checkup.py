"""Try each decoder and engine for real, and say how to get those that don't work."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crowdbaro.core.errors import InputError
from crowdbaro.core.frame import FrameSource, SourceError
from crowdbaro.models import nvidia
from crowdbaro.models.counting import density_map
from crowdbaro.models.loading import ENGINES, load_model
from crowdbaro.pipeline.pyav_source import PyAvSource
from crowdbaro.sim.demo import demo_site
from crowdbaro.sim.video import write_h264

FRAMES = 5
GPU_EXTRA = "It needs an NVIDIA GPU, its driver for CUDA 13, and: pip install '.[gpu]'"
REMEDIES = {
    "PyAV": "Reinstall it: pip install --force-reinstall av",
    "GStreamer": "Install its base, good, bad and libav plugins, and: pip install '.[gstreamer]'",
    "NVDEC": "It needs GStreamer with its bad plugins, an NVIDIA GPU, and the driver's libnvcuvid. "
    "In a container, add video to NVIDIA_DRIVER_CAPABILITIES",
    "openvino": "Reinstall it: pip install --force-reinstall openvino",
    "tensorrt": GPU_EXTRA,
    "cuda": GPU_EXTRA,
    "onnxruntime": "Only tests need it: pip install onnxruntime",
    "torch": "It needs an NVIDIA GPU, and a CUDA build of torch",
}
NEEDED = ("PyAV", "openvino")


def checkup() -> Iterator[tuple[str, bool, str]]:
    """Each part's name, whether it works, and what was found or what to do."""
    gpu, stage = nvidia.gpu(), demo_site()[1]["stage"]
    yield "GPU", bool(gpu), gpu or "no NVIDIA GPU or driver was found. None is needed"
    picture, people = stage.picture(0), len(stage.positions(0))
    with TemporaryDirectory() as folder:
        write_h264(video := Path(folder, "test.mp4"), ((index / 25, picture) for index in range(FRAMES)))
        trials: dict[str, Callable[[], str]] = {
            "PyAV": lambda: _decodes(PyAvSource(str(video))),
            "GStreamer": partial(_through_gstreamer, video, nvdec=False),
            "NVDEC": partial(_through_gstreamer, video, nvdec=True),
            **{engine: partial(_counts, engine, picture, people) for engine in ENGINES[1:]},
        }
        for name, trial in trials.items():
            try:
                yield name, True, trial()
            except (InputError, SourceError, ImportError, ValueError) as error:
                yield name, False, f"{str(error).rpartition('used: ')[2].split('; install')[0]}. {REMEDIES[name]}"


def _decodes(source: FrameSource) -> str:
    if (frames := sum(bool(frame.planes[0].any()) for frame in source.frames())) != FRAMES:
        raise SourceError(f"it gave {frames} of {FRAMES} frames")
    return "decodes H.264"


def _through_gstreamer(video: Path, nvdec: bool) -> str:
    from crowdbaro.pipeline.gstreamer_source import NVDEC, VERSION, GStreamerSource

    if nvdec and not NVDEC:
        raise SourceError("GStreamer has no nvh264dec")
    return f"{VERSION} {_decodes(GStreamerSource(str(video), live=False))}"


def _counts(engine: str, picture: np.ndarray, people: int) -> str:
    if engine == "tensorrt" and nvidia.gpu():
        print("Trying TensorRT. If its engine isn't built yet, that takes minutes.", file=sys.stderr)
    model = load_model(engine=engine)
    if not abs((counted := float(density_map(model, picture).sum())) / people - 1) < 0.15:
        raise ValueError(f"it counts {counted:.0f} in a drawing of {people}")
    return f"{model.engine} counts {counted:.0f} in a drawing of {people}"
