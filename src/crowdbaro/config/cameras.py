"""A camera's table in the site file."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from crowdbaro.config.secrets import WithPassword
from crowdbaro.config.sources import USER
from crowdbaro.config.toml import Table
from crowdbaro.config.values import Pair, Polygon

MAX_POINTS = 1000
MAX_MASKS = 100
MAX_IMAGE_SIDE = 16_384
CALIBRATIONS = ("points", "points_file", "pose", "homography_file", "tsai_file")

Side = Annotated[PositiveInt, Field(le=MAX_IMAGE_SIDE)]


class Point(Table):
    pixel: Pair
    world: Annotated[list[float], Field(min_length=2, max_length=3)]


class Pose(Table):
    position: Pair
    height_m: PositiveFloat
    heading_deg: float = 0
    tilt_deg: Annotated[float, Field(gt=0, le=120)]
    roll_deg: float = 0


class CameraConfig(WithPassword):
    source: Annotated[str, Field(min_length=1, repr=False)]
    image_size: tuple[Side, Side]
    points: Annotated[list[Point], Field(max_length=MAX_POINTS)] = []
    points_file: str | None = None
    points_image: str | None = None
    pose: Pose | None = None
    homography_file: str | None = None
    homography_order: Literal["u-v", "row-column"] = "u-v"
    homography_to_pixels: bool = False
    tsai_file: str | None = None
    lens_file: str | None = None
    fov_deg: Annotated[float, Field(ge=1, le=165)] | None = None
    distortion: Annotated[list[float], Field(max_length=8)] = []
    masks: Annotated[list[Polygon], Field(max_length=MAX_MASKS)] = []

    @property
    def calibration(self) -> str:
        """The key that calibrates it."""
        return next((key for key in CALIBRATIONS if getattr(self, key)), "points")

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        lenses = [key for key in ("fov_deg", "lens_file") if getattr(self, key)]
        for given in ([key for key in CALIBRATIONS if getattr(self, key)], lenses):
            if len(given) > 1:
                raise ValueError(f"give {given[0]} or {given[1]}, not both")
        if self.calibration == "points" and len(self.points) < 4:
            raise ValueError(f"four or more points are needed, and there are {len(self.points)}")
        if (self.password_env or self.password_file) and not USER.search(self.source):
            raise ValueError("a password needs a user and no other password in the source, as in rtsp://user@camera/")
        if self.pose and not lenses:
            raise ValueError("a pose needs fov_deg or lens_file")
        if self.distortion and not self.fov_deg:
            raise ValueError("distortion goes with fov_deg")
        if (self.tsai_file and lenses) or (self.homography_file and (self.lens_file or self.distortion)):
            raise ValueError(f"{self.calibration} already says how the lens bends, so leave out the lens")
        return self
