"""What twenty labelled frames of an unfamiliar camera gain, on twenty more that were kept out.

    python benchmarks/tuning.py PART_B

The camera is simulated: the forty pictures that csrnet-lite's training held out of ShanghaiTech B, turned on their
side, as from a camera that is mounted for a corridor, and made grey and dim.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from crowdbaro.training.batches import split_source
from crowdbaro.training.data.labels import Labels, write_labels
from crowdbaro.training.recipe import DataSource


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part_b", type=Path)
    samples = split_source(DataSource(path=Path()), parser.parse_args().part_b).validation
    with tempfile.TemporaryDirectory() as root:
        for index, sample in enumerate(samples):
            folder, name = Path(root, ("labelled", "kept-out")[index % 2]), sample.picture.name
            write_labels(folder / "jsons" / f"{sample.picture.stem}.json", name, Labels(sample.labels().heads[:, ::-1]))
            cv2.imwrite(
                str(folder / name), np.ascontiguousarray(cv2.cvtColor(sample.read(), cv2.COLOR_RGB2GRAY).T // 2)
            )
        for command in (
            "train --from csrnet-lite --data labelled --out run",
            "evaluate kept-out --model csrnet-lite --model run/model.onnx --no-robustness --out scores",
        ):
            start_s = time.monotonic()
            subprocess.run([sys.executable, "-m", "crowdbaro", *command.split()], cwd=root, check=True)
            print(f"{command.split()[0]} took {time.monotonic() - start_s:.0f} s", flush=True)


if __name__ == "__main__":
    main()
