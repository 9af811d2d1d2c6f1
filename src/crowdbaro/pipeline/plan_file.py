"""A floor plan as someone uploads it."""

from pathlib import Path

import av
import numpy as np

from crowdbaro.core.arrays import Picture
from crowdbaro.core.errors import InputError
from crowdbaro.pipeline.pyav_source import MAX_PIXELS

LONGEST_SIDE = 4000


def read_plan(path: Path) -> Picture:
    """RGB, on white where it is clear. FFmpeg, unlike OpenCV, can refuse a giant before it has been unpacked."""
    limit = {"max_pixels": str(MAX_PIXELS)}
    try:
        with av.open(str(path), options=limit | {"format_whitelist": "png_pipe,jpeg_pipe,webp_pipe"}) as container:
            container.streams.video[0].codec_context.options = limit
            frame = next(container.decode(video=0))
    except (av.FFmpegError, IndexError, StopIteration):
        raise InputError(f"a plan is a PNG, JPEG or WebP of up to {MAX_PIXELS // 1_000_000} million pixels") from None
    zoom = min(1, LONGEST_SIDE / max(frame.width, frame.height))
    width, height = (max(1, round(side * zoom)) for side in (frame.width, frame.height))
    clear = frame.to_ndarray(format="rgba", width=width, height=height, interpolation="AREA").astype(np.uint16)
    flat = 255 - (255 - clear[..., :3]) * clear[..., 3:] // 255
    return np.rot90(flat, round(frame.rotation / 90)).astype(np.uint8, "C")
