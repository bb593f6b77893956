"""A source's claim, our estimate, and the outcome that follows from the two."""

from typing import NamedTuple

from stylerec.evaluation.intervals import Estimate


class Verdict(NamedTuple):
    dataset: str
    claim: str
    claimed: float
    value: float
    low: float
    high: float
    verdict: str

    @property
    def share_of_claim(self) -> float | None:
        """How much of a claimed gain we found, where it is clearly some and clearly not all."""
        is_partial = self.verdict == "not reproduced" and self.claimed > 0 and self.low > 0
        return self.value / self.claimed if is_partial else None


def judge(found: Estimate, claimed: float, tolerance: float = 0) -> str:
    """The outcome for a claimed gain. A claim with no size, "it is better", has `claimed` 0.

    "It is no worse" also has a `tolerance`: the largest loss that counts as none.
    """
    if found.high < claimed - tolerance or found.high <= -tolerance:
        return "not reproduced"
    return "reproduced" if found.low > -tolerance else "inconclusive"
