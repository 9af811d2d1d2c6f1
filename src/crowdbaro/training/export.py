"""Write a trained network as an ONNX file that describes itself."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from crowdbaro.core.errors import InputError
from crowdbaro.models.model import FLOOR, INPUT, OUTPUT, ModelInfo
from crowdbaro.training.foreign import load_csrnet_checkpoint, wrapped_onnx
from crowdbaro.training.networks import PIXELS_PER_METRE, Network
from crowdbaro.training.weights import load_weights


class _Floored(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        people = self.network(pixels)
        return torch.where(people < FLOOR, 0, people)


def export(source: Path, out: Path, label_scale: float = 1) -> None:
    """`source` is weights from `train`, the usual CSRNet checkpoint, or a plain ONNX density network.

    `label_scale` is what the last two's training multiplied their targets by.
    """
    if out.exists() and out.samefile(source):
        raise InputError(f"{out}: that is the file being converted; choose another")
    if source.suffix.lower() == ".onnx":
        model, stride = wrapped_onnx(source, label_scale)
        _write(
            model, ModelInfo(name=source.stem, stride=stride, size_multiple=32, pixels_per_metre=PIXELS_PER_METRE), out
        )
    elif source.suffix.lower() == ".safetensors":
        export_network(load_weights(source), out)
    else:
        export_network(load_csrnet_checkpoint(source, label_scale), out)


def export_network(network: Network, path: Path) -> None:
    multiple, free = network.size_multiple, torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            _Floored(network).eval(),
            (torch.zeros((2, 3 * multiple, 4 * multiple, 3), dtype=torch.uint8),),
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=(
                {0: free, 1: multiple * torch.export.Dim("rows"), 2: multiple * torch.export.Dim("columns")},
            ),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that exported it
    _write(model, network.info, path)


def _write(model: onnx.ModelProto, info: ModelInfo, path: Path) -> None:
    onnx.helper.set_model_props(model, {"crowdbaro": info.model_dump_json()})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
