"""From a site file to a source and a step for each camera."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass

import cv2

from crowdbaro.calibration.camera import Camera
from crowdbaro.calibration.site_cameras import describe_survey, sound_survey
from crowdbaro.calibration.survey import Survey
from crowdbaro.config.site import Site
from crowdbaro.config.sources import redacted, source_kind
from crowdbaro.core.errors import InputError
from crowdbaro.core.frame import FrameSource, SourceError
from crowdbaro.core.ground import Ground
from crowdbaro.core.observation import View
from crowdbaro.models.loading import load_model
from crowdbaro.models.model import DensityModel
from crowdbaro.pipeline.camera_step import CameraStep, check_shape
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.ingest import open_sources, sampled
from crowdbaro.pipeline.sight import Sight, UnseenError


@dataclass(frozen=True)
class Rig:
    site: Site
    ingest: str
    model: DensityModel
    sources: Mapping[str, FrameSource]
    steps: Mapping[str, CameraStep]
    surveys: Mapping[str, Survey]

    @property
    def views(self) -> dict[str, View]:
        return {name: step.footprint.sight.view for name, step in self.steps.items()}

    def calibrations(self) -> dict[str, str]:
        return {name: describe_survey(self.site, survey) for name, survey in self.surveys.items()}

    def describe(self) -> str:
        cameras = f"{len(self.steps)} camera{'s' * (len(self.steps) > 1)}"
        model = f"{self.model.info.name} on {self.model.engine}"
        return f"Site {self.site.full_name}: {cameras} through {self.ingest}, {model}"


def build_rig(
    site: Site,
    simulated: Mapping[str, FrameSource] | None = None,
    live: bool = True,
    model_for: Callable[[Site], DensityModel] | None = None,
) -> Rig:
    """Everything that can be refused is refused here, before any output is touched."""
    if not site.cameras:
        raise site.error("cameras", "there are none; a site without cameras is only for `analyze --trajectories`")
    cv2.setNumThreads(0)  # cameras run side by side, and its own threads would only compete with them
    surveys = {name: sound_survey(site, name) for name in site.cameras}
    check_plan(site)
    ingest, sources = ("the simulator", simulated) if simulated else open_sources(site, live)
    model, ground, steps = (model_for or site_model)(site), site.ground(), {}
    for name, survey in surveys.items():
        sight = site_sight(site, name, survey.camera, ground)
        rules = [site.rules(zone).density for zone in sight.view.zones()]
        limits = {limit for rule in rules for limit in (rule.warning, rule.critical)}
        steps[name] = CameraStep(Footprint(sight, model.info), model, sorted(limits))
        if source_kind(site.source(name)) == "file":
            try:
                with closing(sampled(sources[name])) as frames:
                    check_shape(next(frames), survey.camera.size)
            except SourceError as error:
                raise unreadable(site, name, error) from None
    return Rig(site, ingest, model, sources, steps, surveys)


def site_model(site: Site) -> DensityModel:
    try:
        return load_model(site.model, site.engine, site.folder)
    except InputError as error:
        raise site.error("model and engine", error) from None


def site_sight(site: Site, name: str, camera: Camera, ground: Ground) -> Sight:
    sight = Sight(camera, ground, site.head_height_m, site.cameras[name].masks)
    try:
        _ = sight.view
    except UnseenError:
        cause = "it sees no zone near enough to measure; check its points against the zones"
        raise site.error(f"cameras.{name}", cause) from None
    return sight


def check_plan(site: Site) -> None:
    if site.plan and not (site.folder / site.plan.image).is_file():
        raise site.error("plan.image", f"there is no file {site.folder / site.plan.image}")


def unreadable(site: Site, camera: str, error: SourceError) -> InputError:
    return site.error(f"cameras.{camera}.source", f"can't use {redacted(site.cameras[camera].source)}: {error}")
