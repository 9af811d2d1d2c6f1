"""When alerts fire and clear: the `[alerts]` tables of a site file."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from crowdbaro.config.toml import Table
from crowdbaro.core.events import LevelKind

Share = Annotated[float, Field(gt=0, le=1)]


class LevelRule(Table):
    enabled: bool = True
    warning: PositiveFloat
    critical: PositiveFloat
    hold_s: NonNegativeFloat  # above a level for this long to reach it
    clear_ratio: Share  # below this share of the level ...
    clear_s: NonNegativeFloat = 10  # ... for this long to leave it
    escalate_s: PositiveFloat | None = None  # above the warning level for this much longer is critical too


class PressureRule(LevelRule):
    warning: PositiveFloat = 0.02
    critical: PositiveFloat = 0.04
    hold_s: NonNegativeFloat = 3
    clear_ratio: Share = 0.75
    escalate_s: PositiveFloat | None = 10


class DensityRule(LevelRule):
    warning: PositiveFloat = 4
    critical: PositiveFloat = 5
    hold_s: NonNegativeFloat = 5
    clear_ratio: Share = 0.9


class SwayRule(LevelRule):
    warning: PositiveFloat = 0.2
    critical: PositiveFloat = 0.5
    hold_s: NonNegativeFloat = 2
    clear_ratio: Share = 0.75


class BlindRule(Table):
    min_coverage: Share | None = None  # None: 0.05 below what the cameras cover when all work, and at least 0.75
    hold_s: NonNegativeFloat = 2
    clear_s: NonNegativeFloat = 2


class Rules(Table):
    pressure: PressureRule = PressureRule()
    density: DensityRule = DensityRule()
    sway: SwayRule = SwayRule()
    blind: BlindRule = BlindRule()

    def levelled(self) -> dict[LevelKind, LevelRule]:
        return {"pressure": self.pressure, "density": self.density, "sway": self.sway}

    def overridden_by(self, other: "Rules") -> "Rules":
        """These rules, but for the keys that `other` sets."""
        return Rules(
            **{kind: rule.model_copy(update=getattr(other, kind).model_dump(exclude_unset=True)) for kind, rule in self}
        )
