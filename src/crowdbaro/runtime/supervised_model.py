"""An engine that fails, hangs or gives NaN is loaded afresh. Meanwhile its cameras measure nothing."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread

import numpy as np

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array, Picture
from crowdbaro.models.model import DensityModel
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.setup import site_model

HUNG_S = 10.0  # in which no picture at all is answered
RETRY_S = 3.0
THREADS = 8
log = logging.getLogger(__name__)


class SupervisedModel:
    def __init__(self, load: Callable[[], DensityModel], hung_s: float = HUNG_S) -> None:
        self._load, self._hung_s, self._lock = load, hung_s, Lock()
        model = load()
        self.info, self.engine = model.info, model.engine
        self._crew: _Crew | None = _Crew(model)
        self._fault, self._loaded_s = "", -float("inf")

    def __call__(self, picture: Picture) -> Array:
        if crew := self._crew:
            try:
                return crew.answer(picture, self._hung_s)
            except Exception as error:  # whatever it was, the engine can't be trusted any longer
                self._replace(crew, str(error).strip().partition("\n")[0] or type(error).__name__)
        raise UnusablePictureError(f"the engine is being restarted: {self._fault}")

    def __del__(self) -> None:
        if crew := getattr(self, "_crew", None):
            crew.dismiss()

    def _replace(self, crew: "_Crew", fault: str) -> None:
        with self._lock:
            if self._crew is crew:
                self._crew, self._fault = None, fault
                crew.dismiss()
                Thread(target=self._restart, name="engine", daemon=True).start()

    def _restart(self) -> None:
        while not self._crew:
            time.sleep(max(0, self._loaded_s + RETRY_S - time.monotonic()))
            self._loaded_s = time.monotonic()
            try:
                model = self._load()
            except Exception as error:
                self._fault = str(error).strip().partition("\n")[0]
            else:
                self.engine, self._crew = model.engine, _Crew(model)
                log.info("%s runs on %s again.", self.info.name, self.engine)


class _Crew:
    """Threads that wait on an engine in the cameras' stead, and can be left behind if it never answers."""

    def __init__(self, model: DensityModel) -> None:
        self._jobs: SimpleQueue[tuple[Picture, Future[Array]] | None] = SimpleQueue()
        self._answered_s = 0.0
        for _ in range(THREADS):
            Thread(target=self._work, args=(model,), name="engine", daemon=True).start()

    def answer(self, picture: Picture, hung_s: float) -> Array:
        asked_s, answer = time.monotonic(), Future[Array]()
        self._jobs.put((picture, answer))
        while (left_s := max(asked_s, self._answered_s) + hung_s - time.monotonic()) > 0:
            try:
                people = answer.result(left_s)
            except TimeoutError:
                continue
            if not np.isfinite(people).all():
                raise ArithmeticError("its output is not a number")
            return people
        raise RuntimeError("it hangs")

    def dismiss(self) -> None:
        for _ in range(THREADS):
            self._jobs.put(None)

    def _work(self, model: DensityModel) -> None:
        for picture, answer in iter(self._jobs.get, None):
            try:
                answer.set_result(model(picture))
            except Exception as error:
                answer.set_exception(error)
            self._answered_s = time.monotonic()


def supervised(site: Site) -> SupervisedModel:
    return SupervisedModel(partial(site_model, site))
