"""A camera's picture with its calibration drawn on it, so that the eye can check it."""

import cv2
import numpy as np
import shapely

from crowdbaro.calibration.camera import at_height
from crowdbaro.calibration.survey import Survey
from crowdbaro.core.arrays import Picture, Points
from crowdbaro.pipeline.heat_map import hatch
from crowdbaro.pipeline.sight import Sight, centres

WIDTH = 1600
FIGURE_M = 1.7
FIGURES = (6, 4)  # across and down the picture
STEP_M = 0.25  # of a line, which a lens may bend
GRID, ZONE, FIGURE, POINT, SUSPECT = (255, 255, 255), (80, 200, 255), (255, 230, 60), (90, 255, 120), (255, 70, 70)


def calibration_picture(picture: Picture, survey: Survey, sight: Sight, zones: dict[str, shapely.Polygon]) -> Picture:
    """RGB. The grid and the zones lie on the ground. Where heads aren't measured, the picture is hatched."""
    camera, zoom = sight.camera, WIDTH / sight.camera.size[0]
    size = WIDTH, max(8, round(camera.size[1] * zoom))
    canvas = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if picture.shape[1] > WIDTH else cv2.INTER_CUBIC)
    shape = size[0] // 4, size[1] // 4
    heads = camera.locate(centres(shape, camera.size), sight.height_m)
    seen = sight.sees(heads)
    hatch(canvas, canvas.copy(), cv2.resize(seen.reshape(shape[::-1]).astype(np.uint8), size) == 0)

    def draw(target: Picture, world: Points, colour: tuple[int, int, int], width: int) -> None:
        pixels = camera.project(world) * zoom
        inside = np.asarray(np.all(abs(pixels - np.divide(size, 2)) < size, axis=-1))
        pieces = np.stack([pixels[:-1], pixels[1:]], axis=1)[inside[:-1] & inside[1:]]
        cv2.polylines(target, list((pieces * 16).round().astype(np.int32)), False, colour, width, cv2.LINE_AA, 4)

    lined = canvas.copy()
    for line in _grid_lines(heads[seen]) if seen.any() else []:
        draw(lined, np.where(sight.in_range(line)[:, None], at_height(line, 0), np.nan), GRID, 1)
    canvas = cv2.addWeighted(lined, 0.65, canvas, 0.35, 0)
    for name, area in zones.items():
        draw(canvas, at_height(np.array(area.exterior.segmentize(STEP_M).coords), 0), ZONE, 3)
        _write(canvas, name, camera.project(at_height(np.array(area.point_on_surface().coords[0]), 0)) * zoom, ZONE)
    feet = camera.locate(centres(FIGURES, camera.size), 0).round()
    for foot in feet[sight.in_range(feet)]:
        draw(canvas, np.array([[*foot, 0], [*foot, FIGURE_M - 0.1]]), FIGURE, 3)
        head = np.array([*foot, FIGURE_M - 0.1])
        if np.isfinite(centre := camera.project(head) * zoom).all():
            radius = max(2, round(0.1 * zoom * float(camera.pixels_per_metre(head))))
            cv2.circle(canvas, centre.clip(-1e5, 1e5).astype(int).tolist(), radius, FIGURE, 2, cv2.LINE_AA)
    for index, (pixel, error_m) in enumerate(zip(survey.pixels * zoom, survey.errors_m, strict=True)):
        colour = SUSPECT if index == survey.suspect else POINT
        cv2.drawMarker(canvas, pixel.clip(-1e5, 1e5).astype(int).tolist(), colour, cv2.MARKER_CROSS, 22, 2)
        _write(canvas, f"{index}: {error_m:.2f} m", pixel + [8, -8], colour)
    return canvas


def _grid_lines(visible: Points) -> list[Points]:
    # Feet stand further off than the heads on the same pixels.
    low, high = visible.min(axis=0), visible.max(axis=0)
    low, high = np.floor(low - (high - low) / 2), np.ceil(high + (high - low) / 2)
    lines = []
    for axis in (0, 1):
        along = np.arange(low[axis], high[axis] + STEP_M, STEP_M)
        for across in np.arange(low[1 - axis], high[1 - axis] + 1):
            lines.append(np.roll(np.column_stack([along, np.full_like(along, across)]), axis, axis=1))
    return lines


def _write(canvas: Picture, text: str, pixel: Points, colour: tuple[int, int, int]) -> None:
    if ((pixel >= -8) & (pixel <= canvas.shape[1::-1])).all():
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
        u, v = int(min(pixel[0], canvas.shape[1] - width - 4)), int(max(pixel[1], height + 4))
        cv2.rectangle(canvas, (u - 3, v - height - 2), (u + width + 3, v + 5), (20, 20, 20), -1)
        cv2.putText(canvas, text, (u, v), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
