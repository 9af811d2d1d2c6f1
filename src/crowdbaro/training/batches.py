"""The stream of training batches. A batch depends only on the seed, the step and the process's rank."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch.utils.data import Dataset

from crowdbaro.core.arrays import Array, Picture, Points
from crowdbaro.core.errors import InputError
from crowdbaro.models.model import ModelInfo
from crowdbaro.models.pictures import resized
from crowdbaro.training.augment import log_uniform, random_crop, spoil, with_confetti, with_hats
from crowdbaro.training.data.datasets import Sample, empty_scenes, open_dataset
from crowdbaro.training.data.targets import adaptive_sigmas, density_target
from crowdbaro.training.recipe import DataSource, Recipe

CACHE_BYTES = 3e9  # of decoded pictures, in each loading process


@dataclass(frozen=True)
class SplitSource:
    source: DataSource
    train: list[Sample]
    validation: list[Sample]


def split_source(source: DataSource, data_dir: Path) -> SplitSource:
    """Validate on the data set's own val split, or else hold pictures out by a hash of their names.

    No seed or order of files changes the split, and a test split is never touched.
    """
    folder = data_dir / source.path
    dataset = empty_scenes(folder) if source.empty else open_dataset(folder)
    kept = [sample for sample in dataset.split("train") if sample.picture.stem not in source.exclude]
    if "val" in dataset.splits:
        return SplitSource(source, kept, dataset.split("val"))
    kept.sort(key=lambda sample: hashlib.sha256(sample.picture.name.encode()).digest())
    held_out = int(np.ceil(len(kept) * source.held_out))
    if held_out == len(kept):
        raise InputError(f"{folder}: none of its {len(kept)} pictures is left to train on")
    return SplitSource(source, kept[held_out:], kept[:held_out])


class Batches(Dataset[tuple[Array, Array]]):
    def __init__(self, recipe: Recipe, sources: list[SplitSource], model: ModelInfo, rank: int) -> None:
        self._recipe, self._sources, self._model, self._rank = recipe, sources, model, rank
        shares = np.array([each.source.share for each in sources])
        self._share_ends = np.cumsum(shares / shares.sum())
        self._cache: dict[Sample, tuple[Picture, Points, Array]] = {}
        self._cached_bytes = 0

    def __getitem__(self, step: int) -> tuple[Array, Array]:
        rng = np.random.default_rng([self._recipe.seed, step, self._rank])
        size, batch = self._recipe.crops(step)
        # Evenly spaced draws give every batch the same mix, which keeps batch norm's statistics steady.
        draws = (np.arange(batch) + rng.random()) / batch
        crops = [self._crop(rng, self._sources[index], size) for index in np.searchsorted(self._share_ends, draws)]
        return np.stack([picture for picture, _ in crops]), np.stack([target for _, target in crops])

    def _crop(self, rng: np.random.Generator, split: SplitSource, size: tuple[int, int]) -> tuple[Picture, Array]:
        recipe = self._recipe
        picture, heads, sigmas = self._load(split.train[rng.integers(len(split.train))])
        zoom = log_uniform(rng, split.source.zoom)
        size = self._model.input_size(picture.shape[1::-1]) if recipe.whole_pictures else size
        picture, heads = random_crop(rng, picture, heads, size, zoom, recipe.augment)
        inside = ((heads >= 0) & (heads <= size)).all(axis=1)
        heads, sigmas = heads[inside], sigmas[inside] * zoom
        if recipe.augment.hats and rng.random() < recipe.augment.hats:
            picture = with_hats(rng, picture, heads, sigmas)
        if recipe.augment.confetti and rng.random() < recipe.augment.confetti:
            picture = with_confetti(rng, picture, heads)
        target = density_target(heads, sigmas.clip(*recipe.sigma_px), size, self._model.stride)
        return spoil(rng, picture, recipe.augment), target

    def _load(self, sample: Sample) -> tuple[Picture, Points, Array]:
        if sample in self._cache:
            return self._cache[sample]
        picture = sample.read()
        size = picture.shape[1::-1]
        # A label outside its picture still counts towards the total, so it moves to the edge.
        heads = np.clip(sample.labels().heads, 0.5, np.subtract(size, 0.5))
        if max(size) > (self._model.longest_side or max(size)):
            picture = resized(picture, self._model.still_size(size))
            heads *= np.divide(picture.shape[1::-1], size)
        loaded = picture, heads, adaptive_sigmas(heads)
        if self._cached_bytes < CACHE_BYTES:
            self._cache[sample] = loaded
            self._cached_bytes += picture.nbytes
        return loaded
