"""Shipped models whose front end is someone else's, unchanged. It is fetched by name, once, and put with our part."""

import hashlib
import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from platformdirs import user_cache_path
from pydantic import BaseModel

from crowdbaro.core.errors import InputError

WEIGHTS = "weights.bin"  # where the graph looks for its weights, beside itself
log = logging.getLogger(__name__)


class Parts(BaseModel):
    """NAME.json, beside the graph, NAME.graph, and our own weights, NAME.safetensors."""

    front: str  # a repository on huggingface.co
    tensors: list[str]  # in the order of WEIGHTS; those that aren't ours are the front's
    sha256: str  # of WEIGHTS


def assembled(parts_file: Path) -> Path:
    """The whole model's ONNX file, in the user's cache."""
    parts = Parts.model_validate_json(parts_file.read_bytes())
    graph = parts_file.with_suffix(".graph").read_bytes()
    version = hashlib.sha256(graph + parts.sha256.encode()).hexdigest()[:12]
    folder = user_cache_path("crowdbaro") / f"{parts_file.stem}-{version}"
    if not folder.exists():
        log.info("Fetching %s's front end, %s, from huggingface.co. This is done once.", parts_file.stem, parts.front)
        weights = joined_weights(parts.tensors, parts_file.with_suffix(".safetensors"), hub_file(parts.front))
        if hashlib.sha256(weights).hexdigest() != parts.sha256:
            raise InputError(f"{parts.front} is no longer the front end that {parts_file.stem} was trained on")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (partial := Path(scratch, "model")).mkdir()
            (partial / WEIGHTS).write_bytes(weights)
            (partial / "model.onnx").write_bytes(graph)
            if not folder.exists():  # another process may have been quicker
                partial.rename(folder)
    return folder / "model.onnx"


def joined_weights(tensors: list[str], own: Path, front: Path) -> bytes:
    from safetensors import safe_open

    with safe_open(own, "np") as ours, safe_open(front, "np") as theirs:
        names = set(ours.keys())
        return b"".join(
            np.asarray((ours if name in names else theirs).get_tensor(name), "<f4").tobytes() for name in tensors
        )


def hub_file(repository: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise InputError(f"can't get {repository} from huggingface.co: {str(error).splitlines()[0]}") from None
