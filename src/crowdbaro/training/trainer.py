"""The training loop. It resumes where it stopped, and runs as several processes under torchrun."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

import cv2
import torch
from torch import distributed, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from crowdbaro.core.errors import InputError
from crowdbaro.training.batches import Batches, SplitSource, split_source
from crowdbaro.training.curves import draw_curves
from crowdbaro.training.export import export
from crowdbaro.training.losses import LOSSES
from crowdbaro.training.networks import NETWORKS, Network, fast_bfloat16
from crowdbaro.training.optimizer import Optimizer
from crowdbaro.training.recipe import Recipe
from crowdbaro.training.validation import overall_error, validation_errors
from crowdbaro.training.weights import save_weights

WARM_UP = 0.02  # of the steps
AVERAGED = 0.03  # of the steps: the memory of the moving average that is validated and kept
GRADIENT_LIMIT = 20.0


def train(recipe: Recipe, data_dir: Path, out: Path, start: Network | None = None, workers: int = 0) -> Iterator[int]:
    """Yield each finished step's number. `start` is a trained network to go on from.

    `out` gets best.safetensors, its export as model.onnx, history.json, curves.png and resume.pt.
    """
    sources = [split_source(source, data_dir) for source in recipe.data]
    if not any(split.validation for split in sources):
        raise InputError("the recipe holds no picture out, so no checkpoint could be picked")
    cv2.setNumThreads(0)
    torch.manual_seed(recipe.seed)
    out.mkdir(parents=True, exist_ok=True)
    with _process_group() as (rank, device):
        run = _Run(recipe, _starting_network(recipe, start), device, out)
        steps = range(run.resume(), recipe.steps)
        batches = Batches(recipe, sources, run.network.info, rank)
        loader = DataLoader(batches, None, sampler=steps, num_workers=workers, pin_memory=device.type == "cuda")
        losses: list[torch.Tensor] = []
        if start and steps.start == 0 and rank == 0:
            run.record(0, None, sources)  # so that the weights that are kept are no worse than those at the start
        for step, (pixels, target) in enumerate(loader, steps.start + 1):
            losses.append(run.learn(step, pixels.to(device, non_blocking=True), target.to(device, non_blocking=True)))
            if step % recipe.validate_every == 0 or step == recipe.steps:
                if rank == 0:
                    run.record(step, float(torch.stack(losses).mean()), sources)
                losses.clear()
            yield step
        if rank == 0:
            export(out / "best.safetensors", out / "model.onnx")


class _Run:
    def __init__(self, recipe: Recipe, network: Network, device: torch.device, out: Path) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._recipe, self._device, self._out = recipe, device, out
        self._history: list[dict[str, Any]] = []
        decay = max(0.0, 1 - 1 / (AVERAGED * recipe.steps))
        moving_average = get_ema_multi_avg_fn(decay)  # type: ignore[no-untyped-call]
        self._average = AveragedModel(network, multi_avg_fn=moving_average, use_buffers=True).eval()
        self._learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._optimizer = Optimizer(self._learning, recipe)
        self._forward = nn.parallel.DistributedDataParallel(network) if distributed.is_initialized() else network
        self._mixed = fast_bfloat16(device)
        self._start = deepcopy(network).eval().requires_grad_(False) if recipe.keep_crowds else None

    def learn(self, step: int, pixels: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        recipe, progress = self._recipe, (step - 1) / self._recipe.steps
        rate = recipe.learning_rate * min(1, step / (WARM_UP * recipe.steps)) * (1 + math.cos(math.pi * progress)) / 2
        # The last steps run with batch norm as it will be in use, so that the weights fit its fixed statistics.
        self.network.train(progress < recipe.fix_norms_after)
        if recipe.front == "frozen":
            self.network.front.eval()
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._mixed):
            predicted = self._forward(pixels)
            if self._start and (crowded := target.sum((1, 2)) > 0).any():
                target[crowded] = self._start(pixels[crowded])
        loss = LOSSES[recipe.loss](predicted, target)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._learning, GRADIENT_LIMIT, foreach=True)
        self._optimizer.step(rate)
        self._average.update_parameters(self.network)
        return loss.detach()

    def record(self, step: int, loss: float | None, sources: list[SplitSource]) -> None:
        if loss is not None and not math.isfinite(loss):
            raise InputError(f"the loss is not a number by step {step}; lower the recipe's learning_rate")
        averaged = cast(Network, self._average.module)
        overall = overall_error(errors := validation_errors(averaged, sources), sources)
        if all(overall < earlier["overall"] for earlier in self._history):
            save_weights(averaged, self._out / "best.safetensors")
        self._history.append({"step": step, "loss": loss, "overall": overall, "mae": errors})
        state = {name: part.state_dict() for name, part in self._parts().items()}
        torch.save(state | {"history": self._history, "recipe": self._recipe.model_dump_json()}, self._out / "partial")
        (self._out / "partial").replace(self._out / "resume.pt")
        (self._out / "history.json").write_text(json.dumps(self._history, indent=1))
        draw_curves(self._history, self._out / "curves.png")

    def resume(self) -> int:
        """Take up an earlier run in the same folder, and return how many steps it had done."""
        if not (path := self._out / "resume.pt").exists():
            return 0
        state = torch.load(path, self._device, weights_only=True)
        if Recipe.model_validate_json(state["recipe"]) != self._recipe:
            raise InputError(f"{self._out}: holds a run of another recipe; choose another folder")
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self._history = state["history"]
        return int(self._history[-1]["step"])

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "average": self._average, "optimizer": self._optimizer}


def _starting_network(recipe: Recipe, start: Network | None) -> Network:
    network = start or NETWORKS[recipe.network]()
    if recipe.keep_crowds and not start:
        raise InputError("the recipe's keep_crowds needs starting weights; give --from")
    if network.name != recipe.network:
        raise InputError(f"the starting weights are {network.name}'s, and the recipe trains {recipe.network}")
    network.longest_side = recipe.longest_side or network.longest_side
    network.front_untouched = recipe.front == "frozen" and (not start or start.front_untouched)
    if recipe.front != "random":
        if not start:
            network.load_imagenet_front()
        for layer in [network.front] if recipe.front == "frozen" else network.kept_layers():
            layer.requires_grad_(False)
    return network


@contextmanager
def _process_group() -> Iterator[tuple[int, torch.device]]:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    if not distributed.is_torchelastic_launched():
        yield 0, device
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()
