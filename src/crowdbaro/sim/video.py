"""Drawn pictures as H.264, encoded as a surveillance camera would."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from crowdbaro.core.arrays import Picture

MILLISECOND = Fraction(1, 1000)
LIKE_A_CAMERA = {"preset": "veryfast", "g": "50", "bf": "0", "b": "4M"}


def write_h264(path: Path, pictures: Iterable[tuple[float, Picture]]) -> None:
    """RGB pictures of one even size, each with its time."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", 25, LIKE_A_CAMERA, time_base=MILLISECOND)
        for index, (t_s, picture) in enumerate(pictures):
            if not index:
                (stream.height, stream.width), stream.pix_fmt = picture.shape[:2], "yuv420p"
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = round(t_s / MILLISECOND), MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
