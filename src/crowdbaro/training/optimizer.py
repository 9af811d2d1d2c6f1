"""AdamW, or Muon for the convolutions with AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

from crowdbaro.training.recipe import Recipe

NARROWEST = 32  # Muon orthogonalises an update, which means little for a matrix of a few rows


class Optimizer:
    def __init__(self, parameters: list[nn.Parameter], recipe: Recipe) -> None:
        """Convolution weights must be channels-last."""

        def is_matrix(weight: Tensor) -> bool:
            return recipe.optimizer == "muon" and min(len(weight), weight[0].numel()) >= NARROWEST

        weights = [each for each in parameters if each.ndim > 1]
        groups: list[dict[str, Any]] = [
            {"params": [each for each in weights if not is_matrix(each)], "weight_decay": recipe.weight_decay},
            {"params": [each for each in parameters if each.ndim == 1], "weight_decay": 0},
        ]
        self._parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, fused=True)]
        # torch's Muon takes only matrices, so it gets a flat view of each kernel's own memory.
        self._flat = {each: _as_matrix(each.data) for each in weights if is_matrix(each)}
        if self._flat:
            self._parts.append(
                torch.optim.Muon(
                    list(self._flat.values()), weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"
                )
            )

    def step(self, learning_rate: float) -> None:
        for kernel, flat in self._flat.items():
            assert kernel.grad is not None
            flat.grad, kernel.grad = _as_matrix(kernel.grad), None
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = learning_rate
            part.step()
            part.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
