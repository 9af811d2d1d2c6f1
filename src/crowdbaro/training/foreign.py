"""Other people's models: the usual CSRNet checkpoint, and a plain ONNX density network."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import compose, parser
from onnx.reference import ReferenceEvaluator
from torch import Tensor

from crowdbaro.core.errors import InputError
from crowdbaro.models.model import INPUT, OUTPUT
from crowdbaro.training.networks import IMAGENET_MEAN, IMAGENET_STD, CSRNet

PARTS = {"frontend.": "front.", "backend.": "back.", "output_layer.": "output."}
PROBE_PX = 64


class LinearCSRNet(CSRNet):
    """CSRNet as it is usually trained: its last layer gives people directly. Negative cells are cut to 0."""

    def people(self, logits: Tensor) -> Tensor:
        return logits.relu()


def load_csrnet_checkpoint(path: Path, label_scale: float = 1) -> LinearCSRNet:
    """Only tensors and plain values are unpickled, so a checkpoint can't run code."""
    scalar = np.float64(0).__reduce__()[0]  # training scripts often save their best error as a NumPy number
    harmless = [
        scalar,
        (scalar, "numpy.core.multiarray.scalar"),
        np.dtype,
        np.dtypes.Float64DType,
        np.dtypes.Float32DType,
    ]
    try:
        with torch.serialization.safe_globals(harmless):  # type: ignore[arg-type]
            saved = torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise InputError(
            f"{path}: not a checkpoint of plain tensors; one that holds other objects isn't safe to load"
        ) from None
    network = LinearCSRNet()
    try:
        tensors = saved.get("state_dict", saved)
        network.load_state_dict(
            {
                ours + name.split(theirs)[1]: tensors[name]
                for name in tensors
                for theirs, ours in PARTS.items()
                if theirs in name
            }
        )
    except (AttributeError, TypeError, RuntimeError):
        raise InputError(f"{path}: not CSRNet's frontend, backend and output_layer weights") from None
    for parameter in network.output.parameters():
        parameter.data /= label_scale
    return network.eval()


def wrapped_onnx(path: Path, label_scale: float = 1) -> tuple[onnx.ModelProto, int]:
    """A network from (1, 3, height, width) ImageNet-normalised RGB to a density map, given our input and output.

    Returns it with its stride.
    """
    try:
        theirs = compose.add_prefix(onnx.load(path), "theirs/")
        (opset,) = (each.version for each in theirs.opset_import if each.domain in ("", "ai.onnx"))
        (pictures,), (density,) = theirs.graph.input, theirs.graph.output
        if any(side.HasField("dim_value") for side in pictures.type.tensor_type.shape.dim[2:]):
            raise ValueError("its height and width are fixed; export it with dynamic ones")
        blank = {pictures.name: np.zeros((1, 3, PROBE_PX, PROBE_PX), np.float32)}
        probe = np.asarray(next(iter(ReferenceEvaluator(theirs).run(None, blank))))
        stride = PROBE_PX // probe.shape[-1]
        header = f'<ir_version: {theirs.ir_version}, opset_import: ["" : {opset}]>'
        before = parser.parse_model(f"""{header} before (uint8[n, h, w, 3] {INPUT}) => (float[n, 3, h, w] normalised)
            <float[3] mean = {{{str(IMAGENET_MEAN)[1:-1]}}}, float[3] spread = {{{str(IMAGENET_STD)[1:-1]}}}>
            {{
                floats = Cast <to = {onnx.TensorProto.FLOAT}> ({INPUT})
                centred = Sub (floats, mean)
                scaled = Div (centred, spread)
                normalised = Transpose <perm = [0, 3, 1, 2]> (scaled)
            }}""")
        after = parser.parse_model(f"""{header} after (float[] density) => (float[n, rows, columns] {OUTPUT})
            <float scale = {{{float(label_scale)}}}, int64 first = {{0}}> {{
                plain = {"Gather <axis = 1> (density, first)" if probe.ndim == 4 else "Identity (density)"}
                positive = Relu (plain)
                {OUTPUT} = Div (positive, scale)
            }}""")
        after.graph.input[0].type.CopyFrom(density.type)
        joined = compose.merge_models(before, theirs, [("normalised", pictures.name)])
        return compose.merge_models(joined, after, [(density.name, "density")]), stride
    except OSError:
        raise
    except Exception as error:  # protobuf, the checker and the evaluator share no narrower base
        raise InputError(
            f"{path}: not an ONNX network from one picture to one density map: {str(error).splitlines()[0]}"
        ) from None
