"""CPU time of one camera's whole pipeline, beside bare decoding and beside the plain reading of the method.

    python benchmarks/camera_cost.py SITE

SITE has one camera, whose source is a file. The plain reading is CSRNet in eager torch and Farnebäck flow, at our own
rates and picture sizes. Its weights are random, which changes nothing in its time. Needs the train extra.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import torch

from crowdbaro.config.site import Site
from crowdbaro.pipeline.camera_step import COUNT_EVERY_S
from crowdbaro.pipeline.ingest import sampled
from crowdbaro.pipeline.motion import Motion
from crowdbaro.pipeline.pixels import rgb, scaled
from crowdbaro.pipeline.pyav_source import PyAvSource
from crowdbaro.pipeline.setup import Rig, build_rig
from crowdbaro.runtime.recorded import analyse_recordings
from crowdbaro.training.networks import CSRNet


def cpu_seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    before = used()
    work()
    return used() - before


def decode(video: str) -> None:
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass


@torch.inference_mode()
def plain_reading(rig: Rig, name: str) -> None:
    footprint, network = rig.steps[name].footprint, CSRNet().eval()
    flow_size, previous, counted_s = Motion(footprint).size, None, -COUNT_EVERY_S
    for frame in sampled(PyAvSource(rig.site.source(name))):
        luma = scaled(frame.planes[0], flow_size)
        if previous is not None:
            cv2.calcOpticalFlowFarneback(previous, luma, None, 0.5, 3, 15, 3, 5, 1.2, 0)
        previous = luma
        if frame.t_s - counted_s >= COUNT_EVERY_S:
            network(torch.from_numpy(rgb(frame, footprint.network_size))[None])
            counted_s = frame.t_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("site", type=Path)
    path = parser.parse_args().site
    torch.set_num_threads(1)
    site = Site.load(path)
    (name,) = site.cameras
    rig, pyav_rig = build_rig(site), build_rig(site.model_copy(update={"ingest": "pyav"}))
    video, footprint = site.source(name), rig.steps[name].footprint
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "crowdbaro", "analyze", path, "--out", out]
        costs = {
            "bare decoding": cpu_seconds(lambda: decode(video)),
            "pipeline, PyAV": cpu_seconds(lambda: list(analyse_recordings(pyav_rig, 1))),
            f"pipeline, {rig.ingest}": cpu_seconds(lambda: list(analyse_recordings(rig, 1))),
            "`analyze`, with start-up": cpu_seconds(lambda: subprocess.run(command, check=True, capture_output=True)),
            "plain reading": cpu_seconds(lambda: plain_reading(rig, name)),
        }
    print(rig.describe())
    print(f"picture {footprint.camera.size}; network {footprint.network_size}; flow {Motion(footprint).size}")
    print(f"{'':28}{'CPU s':>8}{'/ decoding':>12}{'/ plain':>10}")
    for label, cost in costs.items():
        print(f"{label:28}{cost:8.2f}{cost / costs['bare decoding']:12.2f}{cost / costs['plain reading']:10.3f}")


if __name__ == "__main__":
    main()
