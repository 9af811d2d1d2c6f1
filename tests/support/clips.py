"""Video files and site files made from the simulated crowd."""

import json
from fractions import Fraction

import av
import numpy as np

from crowdbaro.sim.demo import SIZE, SURGE_S, demo_site

ONSET_S = 10


def write_video(path, pictures, times_s, codec="libx264", pixel_format="yuv420p", rotation=0):
    with av.open(str(path), "w") as container:
        stream = None
        for picture, t_s in zip(pictures, times_s, strict=True):
            if stream is None:
                options = {"preset": "ultrafast", "crf": "23", "g": "10"} if codec == "libx264" else {}
                stream = container.add_stream(codec, 25, options, time_base=Fraction(1, 1000))
                stream.height, stream.width, stream.pix_fmt = *picture.shape[:2], pixel_format
                if rotation:
                    stream.set_display_rotation(rotation)
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = round(t_s * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def stage_camera():
    return demo_site()[1]["stage"]


def surge_clip(path, seconds=24):
    """The demo's stage crowd at ten frames a second. It is calm until ONSET_S, and surges from then on."""
    camera, times_s = stage_camera(), np.arange(seconds * 10) / 10
    return write_video(path, (camera.picture(t_s + SURGE_S[0] - ONSET_S) for t_s in times_s), times_s)


def stage_site(folder, source, top="", tail="", cameras=("stage",)):
    site = demo_site()[0]
    points = "".join(
        f"  {{ pixel = {list(each.pixel)}, world = {each.world} }},\n" for each in site.cameras["stage"].points
    )
    sources = source if isinstance(source, list) else [source] * len(cameras)
    tables = "".join(
        f"[cameras.{name}]\nsource = {json.dumps(str(own))}\nimage_size = {list(SIZE)}\npoints = [\n{points}]\n"
        for name, own in zip(cameras, sources, strict=True)
    )
    path = folder / "site.toml"
    path.write_text(
        f'name = "test"\n{top}\n{tables}[zones.front]\npolygon = [[0, 0], [10, 0], [10, 7], [0, 7]]\n{tail}\n'
    )
    return path
