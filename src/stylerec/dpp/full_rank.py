"""The DPP with an unrestricted kernel: the low-rank model's forerunner, and one of its rivals."""

from dataclasses import dataclass

from stylerec.data.clicks import Clicks
from stylerec.dpp.models import LowRankDPP
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut

MAX_ITEMS = 1000


@dataclass
class FullRankDPP(LowRankDPP):
    """Every valid L is V Vᵀ for some square V, so `fit` sets the rank to the number of items."""

    penalty: float = 0.0

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        if len(clicks.items) > MAX_ITEMS:
            raise StyleRecError(
                f"A full-rank DPP takes at most {MAX_ITEMS:,} items, not {len(clicks.items):,}: its "
                "time grows with their cube. Use a low-rank one."
            )
        self.rank = len(clicks.items)
        super()._fit(clicks, validation)
