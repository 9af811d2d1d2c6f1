"""The command that checks a calibration."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crowdbaro.cli.console import complain
from crowdbaro.core.errors import InputError

if TYPE_CHECKING:
    from crowdbaro.calibration.survey import Survey
    from crowdbaro.config.site import Site
    from crowdbaro.core.arrays import Picture
    from crowdbaro.core.ground import Ground

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")


def calibrate(
    site: Annotated[Path, Argument(help="The site file. Or another program's calibration file, to see what it holds.")],
    camera: Annotated[str | None, Argument(help="One of its cameras. [default: all]")] = None,
    out: Annotated[Path, Option(help="A folder for the pictures or, for one camera, a .jpg or .png.")] = Path(),
    picture: Annotated[Path | None, Option(help="Draw on this still, in place of a frame from the source.")] = None,
) -> None:
    """Report each point's error, and draw a metre grid and 1.7 m figures over the picture."""
    if site.suffix.lower() != ".toml":
        from crowdbaro.calibration.describe import describe

        return print(describe(site))
    import cv2

    from crowdbaro.calibration.site_cameras import mistyped, site_survey
    from crowdbaro.config.site import Site
    from crowdbaro.pipeline.calibration_picture import calibration_picture
    from crowdbaro.pipeline.sight import Sight

    config = whole = Site.load(site)
    names, one_file = [camera] if camera else list(config.cameras), out.suffix.lower() in PICTURE_SUFFIXES
    if not names or (len(names) > 1 and (picture or one_file)):
        raise config.error("cameras", f"name one; it has {', '.join(names) or 'none'}")
    problems = []

    @cache
    def laid_out(area: str | None) -> "tuple[Site, Ground]":
        return (part := whole.part(area)), part.ground()

    for name in names:
        config, ground = laid_out(whole.area_with("cameras", name))
        try:
            survey = site_survey(config, name)
            sight = Sight(survey.camera, ground, config.head_height_m, config.cameras[name].masks)
            _print_report(config, name, survey)
            print(
                "  It measures "
                + (", ".join(f"{share:.0%} of {zone}" for zone, share in sight.shares().items()) or "no zone")
            )
            drawn = calibration_picture(_still(config, name, picture), survey, sight, config.zone_areas())
            path = out if one_file else out / f"{name}.calibration.jpg"
            if picture and path.exists() and path.samefile(picture):
                raise InputError(f"{path}: that is the picture being drawn on; choose another")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(drawn, cv2.COLOR_RGB2BGR))[1].tobytes())
            print(f"  The grid and the figures are drawn in {path}")
            if survey.suspect is not None:
                raise mistyped(config, name, survey)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return None


def _print_report(site: "Site", name: str, survey: "Survey") -> None:
    from crowdbaro.calibration.site_cameras import describe_survey

    print(f"Camera {name}. {describe_survey(site, survey)}")
    if not len(survey.pixels):
        return
    print(f"  {'point':>5}  {'pixel':>15}  {'world':>26}  {'error':>8}")
    worlds = site.coordinates.written(survey.world[:, :2])
    for index, ((u, v), world, error_m) in enumerate(zip(survey.pixels, worlds, survey.errors_m, strict=True)):
        slip = "  probably mistyped, and left out of the fit" * (index == survey.suspect)
        print(f"  {index:5}  {f'{u:.1f},{v:.1f}':>15}  {world:>26}  {error_m:6.2f} m{slip}")
    if len(survey.pixels) < 6:
        print("  So few points can hide a mistake. With six or more, a wrong one is named")


def _still(site: "Site", name: str, path: Path | None) -> "Picture":
    import numpy as np

    from crowdbaro.calibration.camera import other_shape
    from crowdbaro.core.frame import SourceError
    from crowdbaro.models.pictures import read_picture
    from crowdbaro.pipeline.ingest import first_picture

    try:
        still = read_picture(path) if path else first_picture(site, name)
    except (SourceError, InputError) as error:
        if path:
            raise
        complain(f"camera {name} gives no picture ({error}), so this is drawn on grey")
        return np.full((2, 2, 3), 90, np.uint8)
    if shape := other_shape((still.shape[1], still.shape[0]), site.cameras[name].image_size):
        raise site.error(f"cameras.{name}", f"its picture is {shape}")
    return still
