"""Blurred clips around alerts, for a site that asks for them."""

import hashlib
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from crowdbaro.core.arrays import Picture

MILLISECOND = Fraction(1, 1000)


class ClipFolder:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "clips"

    def path(self, alert_id: str, camera: str) -> Path:
        """Names are hashed, so nothing in one is read as a path."""
        return self._folder / f"{hashlib.sha256(f'{alert_id}/{camera}'.encode()).hexdigest()[:24]}.mp4"

    def write(self, alert_id: str, camera: str, pictures: Sequence[tuple[float, Picture]]) -> None:
        """Grey pictures of one even size, each with its time."""
        import av

        self._folder.mkdir(mode=0o700, exist_ok=True)
        partial = (path := self.path(alert_id, camera)).with_suffix(".partial")
        with av.open(str(partial), "w", "mp4", {"movflags": "faststart"}) as container:
            stream = container.add_stream("h264", 5, {"preset": "veryfast", "threads": "1"}, time_base=MILLISECOND)
            (stream.height, stream.width), stream.pix_fmt = pictures[0][1].shape, "yuv420p"
            for t_s, picture in pictures:
                frame = av.VideoFrame.from_ndarray(picture, "gray")
                frame.pts, frame.time_base = round((t_s - pictures[0][0]) * 1000), MILLISECOND
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        partial.replace(path)

    def forget_before(self, at_s: float) -> None:
        for path in self._folder.glob("*"):
            if path.stat().st_mtime < at_s:
                path.unlink()
