"""Keeps each camera's landmarks across restarts, or a restart would make a knocked camera look sound."""

import hashlib
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from crowdbaro.config.cameras import CameraConfig
from crowdbaro.config.secrets import WithPassword
from crowdbaro.pipeline.health.aim import Aim
from crowdbaro.pipeline.health.landmarks import Landmarks


class LandmarkFile:
    def __init__(self, data_dir: Path, name: str, config: CameraConfig, aim: Aim) -> None:
        """Loads them into `aim`. A new calibration has a new file, and so starts afresh."""
        stated = (
            name
            + config.model_dump_json(exclude={"source", "masks", *WithPassword.model_fields}, exclude_defaults=True)
            + aim.fingerprint
        )
        self._path, self._aim = data_dir / "landmarks" / f"{hashlib.sha256(stated.encode()).hexdigest()[:16]}.npz", aim
        with suppress(OSError, BadZipFile, KeyError, ValueError, EOFError), np.load(self._path) as stored:
            aim.home = Landmarks(stored["pixels"], stored["descriptors"])
        self._saved = aim.home

    def save(self) -> None:
        if (home := self._aim.home) and home is not self._saved:
            self._saved = home
            with suppress(OSError):  # a failing disk has an alert of its own
                self._path.parent.mkdir(exist_ok=True)
                np.savez(self._path, pixels=home.pixels, descriptors=home.descriptors)
