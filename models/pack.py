"""Pack what training needs into files of 48 MB, for a GPU machine with no network.

    python models/pack.py DATA OUT

DATA is the folder that prepare_data.py made; its test splits stay behind. Unpack with `cat OUT/part-* | tar xz -C DIR`,
and give DIR to scripts/train-all.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from safetensors.torch import save_file

from crowdbaro.training.networks import NETWORKS, imagenet_weights

# What training needs beyond the usual PyTorch image.
WHEELS = ("pydantic", "platformdirs", "shapely", "av")


def save_front_ends(cache: Path) -> None:
    """Only the layers that we use, laid out as huggingface_hub's cache so that they load by name."""
    for kind in NETWORKS.values():
        weights, folder, revision = (
            imagenet_weights(kind.checkpoint),
            cache / f"models--{kind.checkpoint.replace('/', '--')}",
            "0" * 40,
        )
        for part in ("refs", f"snapshots/{revision}"):
            (folder / part).mkdir(parents=True)
        (folder / "refs/main").write_text(revision)
        names = [kind.checkpoint_prefix + name for name in kind().front.state_dict()]
        save_file({name: weights[name] for name in names}, folder / "snapshots" / revision / "model.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--python", default="3.12", help="the GPU machine's version")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "data").symlink_to(args.data.resolve())
        save_front_ends(root / "hub")
        target = ["--target", root / "packages", "--python-version", args.python, "--only-binary", ":all:"]
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *target, *WHEELS], check=True)
        archive = subprocess.run(
            ["tar", "cz", "--dereference", "--exclude=test_data", "-C", root, "."], check=True, stdout=subprocess.PIPE
        )
    subprocess.run(["split", "-b", "48MB", "-", args.out / "part-"], input=archive.stdout, check=True)
    print(*sorted(args.out.glob("part-*")), sep="\n")


if __name__ == "__main__":
    main()
