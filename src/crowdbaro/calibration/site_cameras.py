"""A camera from whichever kind of calibration its table in the site file gives."""

import logging
from dataclasses import replace

import numpy as np

from crowdbaro.calibration.camera import CalibrationError, Camera
from crowdbaro.calibration.lens import Lens
from crowdbaro.calibration.point_files import PointFile, read_homography, read_points
from crowdbaro.calibration.survey import Survey, survey
from crowdbaro.config.cameras import MAX_POINTS, CameraConfig
from crowdbaro.config.coordinates import CoordinateError
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError

STEEPEST_DEG = 80
HOMOGRAPHY_HINT = (
    '. If the matrix takes (row, column), set homography_order = "row-column"; '
    "if it runs from metres to pixels, set homography_to_pixels = true"
)
log = logging.getLogger(__name__)


def site_camera(site: Site, name: str) -> Camera:
    return sound_survey(site, name).camera


def sound_survey(site: Site, name: str) -> Survey:
    result = site_survey(site, name)
    if result.suspect is not None:
        raise mistyped(site, name, result)
    return result


def site_survey(site: Site, name: str) -> Survey:
    if name not in site.cameras:
        raise site.error("cameras", f"there is no '{name}'; it has {', '.join(site.cameras) or 'none'}")
    config = site.cameras[name]
    place = f"cameras.{name}.{config.calibration}"
    try:
        result = _calibrated(site, config)
    except (CalibrationError, CoordinateError) as error:
        raise site.error(place, f"{error}{HOMOGRAPHY_HINT * bool(config.homography_file)}") from None
    except InputError as error:
        raise site.error(f"cameras.{name}", error) from None
    if (height_m := result.camera.position[2]) < site.head_height_m + 0.3:
        raise site.error(
            place, f"the camera would be {height_m:.1f} m up, and it must look down on heads; is it all in metres?"
        )
    levels = result.world[:, 2]
    one_level = len(levels) and np.ptp(levels) < 0.3 and abs(levels[0] - site.head_height_m) > 0.3
    if one_level and result.camera.tilt_deg > STEEPEST_DEG and not (config.fov_deg or config.lens_file):
        cause = "from straight above, points on one level can't tell how high the camera is, so density is a guess"
        log.warning("%s", site.error(place, f"{cause}; add points at head height, or fov_deg"))
    return result


def describe_survey(site: Site, result: Survey) -> str:
    camera, errors_m = result.camera, np.delete(result.errors_m, [] if result.suspect is None else [result.suspect])
    x, y = site.coordinates.place(camera.position[:2]).where
    words = f"At {x}, {y}, {camera.position[2]:.1f} m up, "
    words += f"heading {camera.heading_deg:.0f}°, tilted down {camera.tilt_deg:.0f}°"
    if len(errors_m):
        words += f". Its {len(errors_m)} points are off by {np.median(errors_m):.2f} m at the median, "
        words += f"{errors_m.max():.2f} m at most"
    return words


def mistyped(site: Site, name: str, result: Survey) -> InputError:
    assert result.suspect is not None
    (u, v), located = result.pixels[result.suspect], result.located[result.suspect]
    where = "past the horizon" if np.isnan(located[0]) else f"at {list(site.coordinates.place(located).where)}"
    return site.error(
        f"cameras.{name}.points[{result.suspect}]",
        f"probably mistyped: the other points agree that pixel [{u:g}, {v:g}] lies {where}; correct it or remove it",
    )


def _calibrated(site: Site, config: CameraConfig) -> Survey:
    size = config.image_size
    lens = Lens.of_view(config.fov_deg, size, tuple(config.distortion)) if config.fov_deg else None
    if config.tsai_file or config.lens_file:
        from crowdbaro.calibration.lens_files import read_lens, read_tsai  # their parsers are slow to import

        if config.tsai_file:
            return Survey(read_tsai(site.folder / config.tsai_file, size))
        lens = read_lens(site.folder / str(config.lens_file), size)
    if lens and (pose := config.pose):
        x, y = site.coordinates.to_metres(np.array(pose.position))
        return Survey(Camera.aimed(lens, (x, y, pose.height_m), pose.heading_deg, pose.tilt_deg, pose.roll_deg))
    points = _points(site, config)
    if not 4 <= len(points.pixels) <= MAX_POINTS:
        raise CalibrationError(f"4 to {MAX_POINTS} points are needed, and there are {len(points.pixels)}")
    world = np.column_stack([site.coordinates.to_metres(points.world[:, :2], points.crs), points.world[:, 2]])
    result = survey(points.pixels, world, size, lens)
    return Survey(result.camera) if config.homography_file else result


def _points(site: Site, config: CameraConfig) -> PointFile:
    if config.homography_file:
        rows_first = config.homography_order == "row-column"
        return read_homography(
            site.folder / config.homography_file, config.image_size, rows_first, config.homography_to_pixels
        )
    if not config.points_file:
        world = [[*point.world, 0][:3] for point in config.points]
        return PointFile(np.array([point.pixel for point in config.points]), np.array(world))
    points = read_points(site.folder / config.points_file)
    images = sorted(set(points.images))
    if len(images) < 2 and not config.points_image:
        return points
    if config.points_image not in images:
        raise CalibrationError(f"set points_image to one of the file's pictures: {', '.join(images[:10]) or 'none'}")
    own = np.array(points.images) == config.points_image
    return replace(points, pixels=points.pixels[own], world=points.world[own])
