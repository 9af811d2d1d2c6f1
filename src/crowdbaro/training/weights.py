"""Trained weights as safetensors files that name their own network."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from crowdbaro.core.errors import InputError
from crowdbaro.training.networks import NETWORKS, Network


def save_weights(network: Network, path: Path) -> None:
    partial = path.with_suffix(".partial")
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    save_file(tensors, partial, {"network": network.name})
    partial.replace(path)


def load_weights(path: Path) -> Network:
    try:
        with safe_open(path, "pt") as file:
            network = NETWORKS[(file.metadata() or {})["network"]]()
        network.load_state_dict(load_file(path))
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (OSError, SafetensorError, KeyError, RuntimeError):
        raise InputError(f"{path}: not weights that `crowdbaro train` wrote") from None
    return network.eval()
