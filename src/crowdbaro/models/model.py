"""The seam between the pipeline and whatever runs a density network."""

from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.errors import InputError

INPUT, OUTPUT = "pixels", "people"
MAX_SIDE = 2048  # of a picture in one pass
FLOOR = 1e-4  # people in a cell: softplus never reaches 0, and its residue would add up over an empty picture


class ModelInfo(BaseModel, frozen=True):
    """What a model file says of itself, as JSON in its `crowdbaro` metadata property."""

    version: Literal[1] = 1
    name: str
    input: Literal["rgb-uint8-nhwc"] = "rgb-uint8-nhwc"
    stride: PositiveInt
    size_multiple: PositiveInt
    pixels_per_metre: PositiveFloat  # the scale at which it counts best
    longest_side: PositiveInt | None = None  # a larger still picture is shrunk to this, as it was in training

    @classmethod
    def parse(cls, text: str, path: Path) -> "ModelInfo":
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise InputError(f"{path}: it doesn't describe itself; convert it with `crowdbaro export`") from None

    def still_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """The size at which a picture is counted when no calibration says how large its heads are."""
        return self.input_size(size, min(1, (self.longest_side or max(size)) / max(size)))

    def input_size(self, size: tuple[int, int], zoom: float = 1) -> tuple[int, int]:
        """The size nearest to `size` times `zoom` that the network takes."""
        width, height = (max(1, round(side * zoom / self.size_multiple)) * self.size_multiple for side in size)
        return width, height


class DensityModel(Protocol):
    info: ModelInfo
    engine: str  # what really runs it, and at which precision

    def __call__(self, picture: Picture) -> Array:
        """People in each stride-by-stride block of an RGB picture of an `input_size`. Threads may share a model."""


class EngineUnavailableError(Exception):
    """The message says why."""
