"""Write a trained network as an ONNX file that describes itself."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from crowdbaro.models.model import INPUT, OUTPUT, ModelInfo
from crowdbaro.training.networks import Network

FLOOR = 1e-4  # people in a cell: softplus never reaches 0, and its residue would add up over an empty picture
PIXELS_PER_METRE = 70  # puts heads at about 14 pixels, the middle of what training shows


class _Floored(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        people = self.network(pixels)
        return torch.where(people < FLOOR, 0, people)


def export(network: Network, path: Path) -> None:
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
    info = ModelInfo(
        name=network.name, stride=network.stride, size_multiple=multiple, pixels_per_metre=PIXELS_PER_METRE
    )
    onnx.helper.set_model_props(model, {"crowdbaro": info.model_dump_json()})
    path.write_bytes(model.SerializeToString())
