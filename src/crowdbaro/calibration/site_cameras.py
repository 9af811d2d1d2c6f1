import logging

import numpy as np

from crowdbaro.calibration.camera import Camera
from crowdbaro.calibration.fit import CalibrationError, fit_camera
from crowdbaro.config.site import Site

STEEPEST_DEG = 80
log = logging.getLogger(__name__)


def site_camera(site: Site, name: str) -> Camera:
    """The camera that fits one of the site file's lists of points."""
    if name not in site.cameras:
        raise site.error("cameras", f"there is no '{name}'; it has {', '.join(site.cameras) or 'none'}")
    config, place = site.cameras[name], f"cameras.{name}.points"
    pixels = np.array([point.pixel for point in config.points])
    world = np.array([[*point.world, 0][:3] for point in config.points])
    try:
        camera = fit_camera(pixels, world, config.image_size)
    except CalibrationError as error:
        raise site.error(place, error) from None
    if (height_m := camera.position[2]) < site.head_height_m + 0.3:
        raise site.error(
            place, f"they put the camera {height_m:.1f} m up, and it must look down on heads; are they in metres?"
        )
    looking_down = -camera.matrix[2, 2] > np.sin(np.radians(STEEPEST_DEG))
    if looking_down and np.ptp(world[:, 2]) < 0.3 and abs(world[0, 2] - site.head_height_m) > 0.3:
        log.warning(
            "%s",
            site.error(
                place,
                "from straight above, points on one level can't tell how high the camera is, so density is a guess; "
                "add points at head height",
            ),
        )
    return camera
