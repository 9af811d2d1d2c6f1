"""The labelling tool's HTTP routes."""

from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from crowdbaro.core.errors import InputError
from crowdbaro.models.counting import density_map
from crowdbaro.models.heads import head_points
from crowdbaro.models.model import DensityModel
from crowdbaro.training.data.datasets import own_label_file, own_samples
from crowdbaro.training.data.labels import Labels, write_labels
from crowdbaro.training.label.boxes import filled_boxes

MAX_HEADS = 100_000
MAX_BODY_BYTES = 30_000_000


class Head(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    point: tuple[float, float]
    box: tuple[float, float, float, float] | None = None
    sized: bool = False  # its box came from its neighbours', and follows them


class Edit(BaseModel):
    heads: Annotated[list[Head], Field(max_length=MAX_HEADS)]


class Desk:
    """A folder of pictures, and their labels on disk."""

    def __init__(self, folder: Path, model: DensityModel) -> None:
        if (folder / "train.txt").exists():
            raise InputError(f"{folder}: that is a published data set; label a folder of your own pictures")
        self._folder, self._model, self._saving = folder, model, Lock()
        self.samples = own_samples(folder)

    def heads(self, index: int) -> list[dict[str, Any]]:
        """The saved labels or, until there are some, the model's points."""
        if (sample := self.samples[index]).labelled:
            labels = sample.labels()
        else:
            picture = sample.read()
            labels = Labels(head_points(density_map(self._model, picture), picture.shape[1::-1]))
        boxes = [None] * len(labels.heads) if labels.head_boxes is None else labels.head_boxes.tolist()
        return [{"point": point, "box": box} for point, box in zip(labels.heads.tolist(), boxes, strict=True)]

    def save(self, index: int, edit: Edit) -> list[list[float]] | None:
        """Returns every head's box, if any has one."""
        heads = np.array([head.point for head in edit.heads]).reshape(-1, 2)
        boxes = filled_boxes(
            heads,
            np.array([head.box if head.box and not head.sized else [np.nan] * 4 for head in edit.heads]).reshape(-1, 4),
        )
        labels, sample = Labels(heads, None if np.isnan(boxes).any() else boxes), self.samples[index]
        with self._saving:
            write_labels(path := own_label_file(self._folder, sample.picture), sample.picture.name, labels)
            self.samples[index] = replace(sample, label_file=path)
        return None if labels.boxes is None else labels.boxes.tolist()


def label_app(desk: Desk) -> Starlette:
    def index_of(request: Request) -> int:
        if (index := int(request.path_params["index"])) >= len(desk.samples):
            raise HTTPException(404)
        return index

    def pictures(_: Request) -> Response:
        return JSONResponse([{"name": sample.picture.name, "labelled": sample.labelled} for sample in desk.samples])

    def picture(request: Request) -> Response:
        # Decoded here, so that the labels are on exactly the pixels that training will read.
        pixels = cv2.cvtColor(desk.samples[index_of(request)].read(), cv2.COLOR_RGB2BGR)
        return Response(
            cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes(), media_type="image/jpeg"
        )

    def heads(request: Request) -> Response:
        return JSONResponse(desk.heads(index_of(request)))

    # A browser lets another site send a PUT only if we agree to it beforehand, which we never do.
    async def save(request: Request) -> Response:
        if int(request.headers.get("content-length", MAX_BODY_BYTES)) >= MAX_BODY_BYTES:
            raise HTTPException(413)
        return JSONResponse(
            await run_in_threadpool(desk.save, index_of(request), Edit.model_validate_json(await request.body()))
        )

    def refuse(_: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error), 422)

    return Starlette(
        routes=[
            Route("/api/pictures", pictures),
            Route("/api/pictures/{index:int}.jpg", picture),
            Route("/api/pictures/{index:int}/heads", heads),
            Route("/api/pictures/{index:int}/heads", save, methods=["PUT"]),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ],
        exception_handlers=dict.fromkeys((InputError, ValidationError, OSError), refuse),
    )
