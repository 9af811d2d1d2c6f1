"""What twenty labelled frames of an unfamiliar camera gain, on frames that were kept out.

    python benchmarks/tuning.py VIDEO

Beside it is people.csv, with frame, head_u and head_v. The twenty frames are spread over the first half of
the video, and the kept-out ones over the second.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

from crowdbaro.training.data.labels import Labels, write_labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    video = parser.parse_args().video
    people = np.genfromtxt(video.with_name("people.csv"), delimiter=",", names=True)
    last = int(people["frame"].max())
    parts = dict.fromkeys(np.linspace(0, 0.45 * last, 20, dtype=int).tolist(), "labelled")
    parts |= dict.fromkeys(np.linspace(0.55 * last, last, 60, dtype=int).tolist(), "kept-out")
    with tempfile.TemporaryDirectory() as root, av.open(str(video)) as container:
        for index, frame in enumerate(container.decode(video=0)):
            if index in parts:
                heads = np.array(people[people["frame"] == index][["head_u", "head_v"]].tolist())
                write_labels(Path(root, parts[index], f"jsons/{index}.json"), f"{index}.png", Labels(heads))
                frame.to_image().save(Path(root, parts[index], f"{index}.png"))
        for command in (
            "train --from csrnet-lite --data labelled --out run",
            "evaluate kept-out --model csrnet-lite --model run/model.onnx --no-robustness --out scores",
        ):
            start_s = time.monotonic()
            subprocess.run([sys.executable, "-m", "crowdbaro", *command.split()], cwd=root, check=True)
            print(f"{command.split()[0]} took {time.monotonic() - start_s:.0f} s", flush=True)


if __name__ == "__main__":
    main()
