"""Trained weights as safetensors files that name their own network."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from crowdbaro.core.errors import InputError
from crowdbaro.models.loading import SHIPPED
from crowdbaro.training.networks import NETWORKS, Network


def save_weights(network: Network, path: Path) -> None:
    """Kernels are kept in half precision, which halves the file."""
    partial = path.with_suffix(".partial")
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
        if not (network.front_untouched and name.startswith("front."))
    }
    metadata = {"network": network.name, "longest_side": str(network.longest_side or 0)}
    save_file(tensors, partial, metadata | ({"front": network.checkpoint} if network.front_untouched else {}))
    partial.replace(path)


def weights_file(name: str) -> Path:
    """A shipped model's trainable weights, or else `name` as a path."""
    return {path.stem: path for path in SHIPPED.glob("*.safetensors")}.get(name, Path(name))


def load_weights(path: Path) -> Network:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        network = NETWORKS[metadata["network"]]()
        network.longest_side = int(metadata.get("longest_side", 0)) or None
        tensors, network.front_untouched = load_file(path), "front" in metadata
        if network.front_untouched:
            network.load_imagenet_front()
            tensors |= network.front.state_dict(prefix="front.")
        network.load_state_dict(tensors)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (OSError, SafetensorError, KeyError, RuntimeError):
        raise InputError(f"{path}: not weights that `crowdbaro train` wrote") from None
    return network.eval()
