"""The field as the page draws it. These messages are the product's own, and may change."""

from dataclasses import dataclass

from crowdbaro.core.events import Level

Box = tuple[float, float, float, float]  # west, south, width and depth, in metres
Arrow = tuple[float, float, float, float]  # x, y and the velocity's two parts


@dataclass(frozen=True)
class Layer:
    """Two PNGs, as data URLs."""

    colours: str
    unseen: str


@dataclass(frozen=True)
class Tile:
    box: Box
    density: Layer
    pressure: Layer


@dataclass(frozen=True)
class Mark:
    level: Level
    at: list[float]


@dataclass(frozen=True)
class SiteMapMessage:
    tiles: list[Tile]
    arrows: list[Arrow]
    marks: list[Mark]
    blind: list[str]  # zones that no tile is there for


@dataclass(frozen=True)
class AreaMap:
    tile: Tile
    arrows: list[Arrow]
    corner: tuple[float, float]  # the tile's south-western one, in the site's own coordinates
    every_s: float
