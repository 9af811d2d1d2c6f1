"""Tell a camera's own shake from the crowd's motion.

Where scenery is in view, whatever moves the scenery is the camera. Where the crowd fills the picture only speed tells
them apart: masts and mounts shake at 0.7 Hz or more, and a crowd sways at 0.4 Hz or less.
"""

from typing import NamedTuple

import numpy as np

from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.pressure import MAX_STEP_S, STEP_S
from crowdbaro.core.recent import Recent

AGREE = 0.1  # flow pixels between a patch of scenery and the fit
LEAST_SCENERY = 0.03  # of the picture
STILL_ENOUGH = 1.5  # motion left by the scenery's shake, over that left by the best shift
FORGETTING = 0.1  # for each frame
MEMORY_S = 3.0
NEGLIGIBLE_M_S = 0.03
SHAKING = 0.25  # power of the second difference over power: 0.06 at 0.4 Hz, and 0.53 at 0.7 Hz


class Shift(NamedTuple):
    common: Points  # the flow that the whole picture shares
    scenery: Points | None  # the camera's own, where scenery vouches for it
    too_fast: bool  # with no scenery: the common flow changes faster than a crowd's could


class Shake:
    def __init__(self, patches: Points, crowd_scale: Array) -> None:
        """`patches` are in half widths from the centre. `crowd_scale` is their pixels per metre, each way."""
        x, y = patches.T
        one, zero = np.ones_like(x), np.zeros_like(x)
        # A shift each way, a roll, and the way that a wide lens stretches a pan and a tilt towards its edges.
        modes = np.stack([[one, zero], [zero, one], [-y, x], [x * x, x * y], [x * y, y * y]]).transpose(2, 1, 0)
        self._rigid, self._stretching = _Modes(modes[..., :3]), _Modes(modes)
        # A distant crowd moves few pixels for a metre, so it stands in best for scenery.
        self._steadiness = 1 / crowd_scale**2
        self._agreeing = 0.0
        self._left = np.zeros(2)  # recent motion that is left after the scenery's shake, and after the best shift
        # Each patch's recent squared misfit: a flag or a shoulder earns little say.
        self._doubt = np.zeros(len(patches))
        self._recent = Recent(MEMORY_S)

    def __call__(self, t_s: float, flow: Points, textured: Array, empty: Array) -> Shift:
        amounts, common, steadiness = self._best_shift(flow, textured)
        scenery = self._of_scenery(flow, textured & empty)
        shaking = self._too_fast_for_a_crowd(t_s, amounts)
        if scenery is not None:
            # An umbrella or a flag passes for scenery too. But a real shake moves the crowd as well, so taking it out
            # leaves the picture nearly as still as any shift could.
            left = np.array([(steadiness * (flow - guess) ** 2).sum() for guess in (scenery, common)])
            self._left += FORGETTING * (left - self._left)
            if self._left[0] <= STILL_ENOUGH * self._left[1]:
                return Shift(common, scenery, False)
        return Shift(common, None, shaking)

    def _best_shift(self, flow: Points, textured: Array) -> tuple[Array, Points, Array]:
        """The shift and roll that leave the picture stillest, their flow, and the say that each patch had in them."""
        steadiness = self._steadiness * textured[:, None]
        amounts, fitted = self._rigid.fit(flow, steadiness)
        # The flow of a wire against the sky, or of a mesh, can be wildly wrong. It must not drag the fit along.
        for _ in range(2):
            squared = _squared(flow - fitted)
            steadiness = steadiness / (1 + squared / (4 * _middle(squared[textured]) + AGREE**2))[:, None]
            amounts, fitted = self._rigid.fit(flow, steadiness)
        return amounts, fitted, steadiness

    def _of_scenery(self, flow: Points, scenery: Array) -> Points | None:
        """None if too little scenery moves as one."""
        patches = np.count_nonzero(scenery)
        if patches < (needed := max(LEAST_SCENERY * len(flow), patches / 2)):
            return None
        squared = _squared(flow - [_middle(axis) for axis in flow[scenery].T])
        for tolerance in (8 * AGREE, 4 * AGREE, 2 * AGREE, AGREE, AGREE):
            misfit = 1 + (squared + self._doubt) / tolerance**2
            _, fitted = self._stretching.fit(flow, (scenery / (misfit * misfit * misfit)).repeat(2))
            squared = _squared(flow - fitted)
        self._doubt += scenery * FORGETTING * (np.minimum(squared, 1) - self._doubt)
        agreeing = np.count_nonzero(scenery & (squared < (2 * AGREE) ** 2))
        self._agreeing = max(float(agreeing), self._agreeing * (1 - FORGETTING))  # one poor frame doesn't unseat it
        return fitted if self._agreeing >= needed else None

    def _too_fast_for_a_crowd(self, t_s: float, amounts: Array) -> bool:
        _, history = self._recent.add(t_s, amounts)
        return len(history) < 5 or (np.diff(history, 2, axis=0) ** 2).mean() > SHAKING * history.var(axis=0).mean()


class CommonMotion:
    """The slow part of the crowd's common velocity, half of MEMORY_S late. It is given back when shake is taken out."""

    def __init__(self) -> None:
        self._recent = Recent(MEMORY_S)

    def __call__(self, t_s: float, velocity: Array) -> Array | None:
        """None while the window is too short to tell a steady march from shake, unless there is neither."""
        ages_s, history = self._recent.add(t_s, velocity)
        if ages_s[0] <= MEMORY_S - MAX_STEP_S:
            return history.mean(axis=0) if abs(history).max() < NEGLIGIBLE_M_S else None
        weights = np.sin(np.pi * (ages_s + STEP_S / 2) / (ages_s[0] + STEP_S)) ** 2
        return np.asarray(weights @ history / weights.sum())


class _Modes:
    """Ways in which a whole picture can move, as (patches, 2, ways)."""

    def __init__(self, modes: Array) -> None:
        self._modes = np.ascontiguousarray(modes.reshape(-1, modes.shape[-1]).T)
        # A strip of scenery can't fix every way; a slight pull to 0 keeps the unfixed ones from running wild.
        self._pull = np.diag([1e-12, 1e-12, 1e-3, 1e-3, 1e-3][: len(self._modes)])

    def fit(self, flow: Points, weights: Array) -> tuple[Array, Points]:
        """How much of each way fits best, with a weight for each part of the flow; and the flow that this makes."""
        weighted = self._modes * weights.ravel()
        normal = weighted @ self._modes.T
        amounts = np.linalg.solve(normal + self._pull * (normal[0, 0] + 1e-12), weighted @ flow.ravel())
        return amounts, (amounts @ self._modes).reshape(-1, 2)


def _squared(vectors: Points) -> Array:
    return np.asarray(vectors[:, 0] ** 2 + vectors[:, 1] ** 2)


def _middle(values: Array) -> float:
    """A median, without NumPy's checks, which take ten times as long on so few."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else 0.0
