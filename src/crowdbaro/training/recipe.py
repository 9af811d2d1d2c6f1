"""A training recipe: the TOML file that says what is trained, on what, and how."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from crowdbaro.config.toml import Table

Share = Annotated[float, Field(ge=0, le=1)]
NetworkName = Literal["csrnet", "csrnet-lite"]
Range = tuple[PositiveFloat, PositiveFloat]


class DataSource(Table):
    path: Path  # relative to the data folder
    empty: bool = False  # a folder of pictures with nobody in them, and so no labels
    share: PositiveFloat = 1  # of the crops, relative to the other sources
    zoom: Range = (1, 1)
    exclude: list[str] = []  # file names without their suffix
    held_out: Share = 0.1  # for validation, where the data set has no validation split of its own
    typical_error: PositiveFloat | None = None  # the MAE that counts as 1 when a checkpoint is picked; None: unused


class Augmentation(Table):
    rotation_deg: NonNegativeFloat = 0
    any_way_up: Share = 0  # of the crops are turned by any angle, as people are when seen from above
    shift: Share = 0  # of the crop's size
    stretch: Annotated[float, Field(ge=1)] = 1  # the most that width and height are zoomed apart
    flip: Share = 0.5
    hats: Share = 0  # of the crops get hats painted on their heads
    confetti: Share = 0
    grey: Share = 0
    gamma: Range = (1, 1)
    gain: Range = (1, 1)
    tint: Share = 0  # each channel's gain varies by this much
    dark: Share = 0
    blur: Share = 0
    noise: Share = 0
    jpeg: Share = 0


class Recipe(Table):
    network: NetworkName
    data: Annotated[list[DataSource], Field(min_length=1)]
    steps: PositiveInt
    batch: PositiveInt = 8  # crops in each process
    crop: tuple[PositiveInt, PositiveInt] = (320, 320)  # width, height
    whole_pictures: bool = False  # in place of crops; then the batch is 1
    longest_side: PositiveInt | None = None  # larger pictures are shrunk to this, in training and in use
    sigma_px: Range = (3, 8)  # limits of the geometry-adaptive kernel; the same twice gives a fixed one
    loss: Literal["poisson", "mse"] = "poisson"
    keep_crowds: bool = False  # a crop with people in it has the starting weights' own map for its target
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 5e-4
    weight_decay: NonNegativeFloat = 0.05
    front: Literal["tuned", "frozen", "random"] = "tuned"  # the first two start from ImageNet weights
    fix_norms_after: Share = 0.85  # of the steps
    final_crop: tuple[PositiveInt, PositiveInt] | None = None  # from then on, in batches of as many pixels
    validate_every: PositiveInt = 1000
    seed: int = 0
    augment: Augmentation = Augmentation()

    def crops(self, step: int) -> tuple[tuple[int, int], int]:
        """The size and number of crops at a step, counted from 0.

        Small crops are quick, but a network that has seen nothing else miscounts in a whole picture's context.
        """
        if self.final_crop and step / self.steps >= self.fix_norms_after:
            return self.final_crop, math.ceil(self.batch * math.prod(self.crop) / math.prod(self.final_crop))
        return self.crop, self.batch

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.whole_pictures and self.batch != 1:
            raise ValueError("batch: whole pictures differ in size, so it must be 1")
        if any(side % 32 or side < 64 for side in (*self.crop, *(self.final_crop or ()))):
            raise ValueError("crop: each side must be a multiple of 32, and at least 64")
        return self


def fine_tuning(network: NetworkName) -> Recipe:
    """For a few of a venue's own labelled frames, starting from trained weights."""
    return Recipe(
        network=network,
        data=[DataSource(path=Path(), zoom=(0.7, 1.4), held_out=0.2)],
        crop=(512, 512),
        batch=3,
        steps=1000,
        validate_every=100,
        learning_rate=1.5e-4,
        fix_norms_after=0,
        augment=Augmentation(
            rotation_deg=10, stretch=1.15, gamma=(0.7, 1.4), gain=(0.8, 1.2), tint=0.08, blur=0.1, jpeg=0.1
        ),
    )
