"""What the setup page can do: try a camera, take in a plan, check a calibration, and save."""

import base64
import secrets
from collections import OrderedDict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely

from crowdbaro.calibration.camera import other_shape
from crowdbaro.calibration.site_cameras import site_survey
from crowdbaro.config.draft import Draft, ZoneDraft, draft_of, edited
from crowdbaro.config.site import Site
from crowdbaro.config.sources import redacted, source_kind
from crowdbaro.config.values import Pair
from crowdbaro.core.arrays import Picture
from crowdbaro.core.errors import InputError
from crowdbaro.core.frame import SourceError
from crowdbaro.models.pictures import read_picture
from crowdbaro.pipeline.calibration_picture import calibration_picture
from crowdbaro.pipeline.ingest import first_picture, first_picture_of
from crowdbaro.pipeline.plan_file import read_plan
from crowdbaro.pipeline.pyav_source import PyAvSource, video_suffix
from crowdbaro.pipeline.sight import Sight, centres
from crowdbaro.runtime.site_file import SiteFile

MAX_TICKETS = 100  # that aren't saved yet
KEPT_PICTURES = 8


class SiteEditor:
    def __init__(self, file: SiteFile) -> None:
        self._file, self._uploads = file, file.path.parent / "uploads"
        self._tickets: dict[str, str] = {}
        self._pictures: OrderedDict[str, Picture] = OrderedDict()

    def state(self) -> dict[str, Any]:
        file = self._file
        labels = {ticket: redacted(source) for ticket, source in self._all_tickets().items()}
        return {"revision": file.revision, "running": bool(file.site), "draft": draft_of(file.site), "labels": labels}

    def upload_path(self) -> Path:
        self._uploads.mkdir(exist_ok=True)
        return self._uploads / f"{secrets.token_hex(6)}.partial"

    def add_address(self, address: str) -> dict[str, Any]:
        if not (source_kind(address) == "url" and address.lower().startswith(("rtsp://", "rtsps://"))):
            raise InputError("a camera's address starts with rtsp:// or rtsps://; other sources go in the site file")
        return self._ticket(address, self._look(address))

    def add_video(self, upload: Path) -> dict[str, Any]:
        if not (suffix := video_suffix(upload)):
            raise InputError("that is not an MP4, MOV, MKV, AVI or MPEG-TS video")
        picture = self._look(str(upload))
        return self._ticket(f"uploads/{upload.rename(upload.with_suffix(suffix)).name}", picture)

    def add_plan(self, upload: Path) -> dict[str, Any]:
        picture = read_plan(upload)
        (path := upload.with_suffix(".png")).write_bytes(_encoded(picture, ".png"))
        return self._ticket(f"uploads/{path.name}", picture)

    def picture(self, ticket: str) -> bytes:
        return _encoded(self._picture(ticket), ".jpg")

    def check(self, draft: Draft, camera: str, pixels: list[Pair]) -> dict[str, Any]:
        """How well one camera's points fit. Given `pixels`, only where those lie on the ground."""
        if camera not in draft.cameras:
            raise InputError(f"there is no camera '{camera}'")
        stand_in = {"none": ZoneDraft(polygon=[(0, 0), (1, 0), (0, 1)])}
        alone = Draft(name=draft.name, cameras={camera: draft.cameras[camera]}, zones=draft.zones or stand_in)
        site = Site.parse(self._edited(alone), self._file.path, in_progress=True)
        try:
            survey = site_survey(site, camera)
        except InputError as error:
            raise InputError(str(error).split(": ", 2)[-1]) from None  # the page has no file and no keys to show
        # A site in a map's coordinates is measured from its first corner, and the draft may have moved that.
        known = self._file.site or site
        shift = known.metres(site.coordinates.from_metres(np.zeros(2))) if site.crs else 0
        if pixels:
            world = survey.camera.locate(np.array(pixels), 0) + shift
            if np.isnan(world).any():
                raise InputError("that is above the horizon; click on the ground")
            return {"located": world.round(2).tolist()}
        sight = Sight(survey.camera, site.ground(), site.head_height_m, site.cameras[camera].masks)
        picture = self._picture(draft.cameras[camera].ticket)
        if shape := other_shape((picture.shape[1], picture.shape[0]), survey.camera.size):
            raise InputError(f"its picture is {shape}")
        heads = survey.camera.locate(centres((64, 48), survey.camera.size), site.head_height_m)
        hull = shapely.multipoints(heads[sight.sees(heads)] + shift).convex_hull
        drawn = _encoded(calibration_picture(picture, survey, sight, site.zone_areas() if draft.zones else {}), ".jpg")
        return {
            "errors_m": [round(error, 2) if np.isfinite(error) else None for error in survey.errors_m.tolist()],
            "suspect": survey.suspect,
            "height_m": round(float(survey.camera.position[2]), 1),
            "covers": shapely.get_coordinates(hull).round(2).tolist(),
            "shares": sight.shares() if draft.zones else {},
            "picture": f"data:image/jpeg;base64,{base64.b64encode(drawn).decode()}",
        }

    def save(self, draft: Draft, revision: str) -> None:
        with self._file.lock:
            if revision != self._file.revision:
                raise InputError("the site has been changed elsewhere since this page was loaded; reload it")
            if not (draft.cameras and draft.zones):
                raise InputError("a site needs a camera and a zone")
            self._file.save(self._edited(draft))
            self._pictures.clear()

    def close(self) -> None:
        """Remove the uploads that were never saved."""
        for source in self._tickets.values():
            if source.startswith("uploads/") and source not in self._file.text:
                (self._file.path.parent / source).unlink(missing_ok=True)

    def _edited(self, draft: Draft) -> str:
        return edited(self._file.text, self._file.site, draft, self._all_tickets())

    def _all_tickets(self) -> dict[str, str]:
        if not (site := self._file.site):
            return dict(self._tickets)
        cameras = {f"camera:{name}": camera.source for name, camera in site.cameras.items()}
        return self._tickets | cameras | ({"plan": site.plan.image} if site.plan else {})

    def _ticket(self, source: str, picture: Picture) -> dict[str, Any]:
        if len(self._tickets) >= MAX_TICKETS + len(self._file.site.cameras if self._file.site else ()):
            raise InputError(f"past the limit of {MAX_TICKETS} cameras and plans that aren't saved")
        ticket = secrets.token_hex(8)
        self._tickets[ticket] = source
        self._keep(ticket, picture)
        return {"ticket": ticket, "size": picture.shape[1::-1], "label": redacted(source)}

    def _picture(self, ticket: str) -> Picture:
        if (kept := self._pictures.get(ticket)) is not None:
            return kept
        if (source := self._all_tickets().get(ticket)) is None:
            raise InputError("that camera or plan is no longer known; add it again")
        if ticket == "plan" or source.endswith(".png"):
            return read_picture(self._file.path.parent / source)
        if self._file.site and ticket.startswith("camera:"):
            try:
                return self._keep(ticket, first_picture(self._file.site, ticket.removeprefix("camera:")))
            except SourceError as error:
                raise InputError(f"the camera gives no picture: {error}") from None
        return self._keep(ticket, self._look(source if "://" in source else str(self._file.path.parent / source)))

    def _keep(self, ticket: str, picture: Picture) -> Picture:
        self._pictures[ticket] = picture
        if len(self._pictures) > KEPT_PICTURES:
            self._pictures.popitem(last=False)
        return picture

    @staticmethod
    def _look(source: str) -> Picture:
        try:
            return first_picture_of(PyAvSource(source))
        except SourceError as error:
            raise InputError(f"it gives no picture: {error}") from None


def _encoded(picture: Picture, suffix: str) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()
