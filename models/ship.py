"""Put a training run's best weights into the package.

python models/ship.py RUN
"""

import hashlib
import shutil
import sys
from pathlib import Path

import onnx
from safetensors import safe_open

from crowdbaro.models.assembly import WEIGHTS, Parts, hub_file, joined_weights
from crowdbaro.models.loading import SHIPPED
from crowdbaro.training.export import export
from crowdbaro.training.weights import load_weights


def main(run: Path) -> None:
    network = load_weights(run / "best.safetensors")
    own = Path(shutil.copyfile(run / "best.safetensors", SHIPPED / f"{network.name}.safetensors"))
    export(own, whole := own.with_suffix(".onnx"))
    with safe_open(own, "np") as file:
        if "front" not in file.metadata():
            return
    model, names, offset = onnx.load(whole), [], 0
    for tensor in model.graph.initializer:
        if (name := tensor.name.removeprefix("network.")) in network.state_dict():
            names.append(name.replace("front.", network.checkpoint_prefix))
            onnx.external_data_helper.set_external_data(tensor, WEIGHTS, offset, len(tensor.raw_data))
            offset += len(tensor.raw_data)
            tensor.ClearField("raw_data")
    digest = hashlib.sha256(joined_weights(names, own, hub_file(network.checkpoint))).hexdigest()
    own.with_suffix(".graph").write_bytes(model.SerializeToString())
    own.with_suffix(".json").write_text(Parts(front=network.checkpoint, tensors=names, sha256=digest).model_dump_json())
    whole.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
