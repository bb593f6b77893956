"""A module for each chapter: `prepare` splits a shop, `compare` fits and tests, `export` hands over.

`prepare` trains nothing. For a sweep, `validate` gives each model's validation score and scores no
test case, and `cases` gives a digest of a part's cases.
Only this package names the models of a comparison, chooses, and caches.
"""

from copy import replace
from dataclasses import dataclass
from types import SimpleNamespace

from stylerec.data.shop import Shop
from stylerec.errors import check_name

# The choices of `export_model`. Chapter 2's have the network's name in place of the star.
EXPORTS = {
    "01_baselines": "popularity recent-popularity carousels item-cosine ials ease "
    "seasonal-carousels seasonal-item-cosine seasonal-ials seasonal-ease ours",
    "02_personas": "pixels *-kl *-kl-best",
    "03_scr": "popularity ials ease vae-liang vae-cf scr-no-lp scr ours",
    "04_injection": "one-hot-dial rerank-text rerank rerank-trained steered rerank-ease ours",
    "05_whisper": "random popularity bm25 bm25-expanded zero-shot whisper whisper-lite residual ours "
    "fine-tuned ours-large",
    "06_dpp": "popularity co-occurrence ease associative poisson logistic-mf dpp-full-rank "
    "section-popularity dpp dpp-bayes ndpp mixture ours",
}


class Settings(SimpleNamespace):
    """A notebook's parameters, by name."""

    def but(self, **changes: object) -> Settings:
        return replace(self, **changes)

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.n_seeds)

    @property
    def for_others(self) -> Settings:
        """For the data sets after the first, which get no export."""
        return self.but(export_model="")

    def require_export(self, names: list[str]) -> None:
        """Refuse, before any training, an `export_model` that this shop will not get."""
        if chosen := getattr(self, "export_model", ""):
            check_name(chosen, names, "model for this data")


@dataclass
class Prepared:
    shop: Shop
    settings: Settings
