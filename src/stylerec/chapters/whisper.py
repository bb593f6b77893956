"""Chapter 5: matchers of requests to items, under both protocols."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from typing import Any, Self

import numpy as np
import pandas as pd

from stylerec.chapters import Prepared, Settings, entries
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.own import Contest
from stylerec.chapters.results import Results
from stylerec.chapters.runs import digest_of
from stylerec.data import Shop
from stylerec.evaluation.ranking import ndcg, rank, recall, reciprocal_rank
from stylerec.evaluation.splits import Split
from stylerec.whisper.encoder import FrozenEncoder, embed
from stylerec.whisper.full import Whisper
from stylerec.whisper.fusion import Fusion
from stylerec.whisper.keywords import CATEGORIES
from stylerec.whisper.matchers import Matcher
from stylerec.whisper.pairs import Pairs, answered, split_requests
from stylerec.whisper.protocols import ceiling, rank_in_lists, short_lists
from stylerec.whisper.serving import Search
from stylerec.whisper.study import BASELINES, FINE_TUNING, MATCHERS, Study
from stylerec.whisper.training import Towers
from stylerec.words import stems

TABLES = ("requests",)
METRIC, CHOSEN_BY = "recall@10", "mrr"
ONE_NEGATIVE = "lite, one random negative"
EMBEDDED_AT_ONCE = 50_000  # texts, whose tokens are all held until the last is read


class CachedStudy(Study):
    """Keeps trained towers, and the frozen encoder's vectors, on disk."""

    def fitted(self, model: Matcher) -> Matcher:
        if isinstance(model, Fusion) and model.weights is None:
            model.weights = cached(model.best_weights, self.train, self.validation)
        if not isinstance(model, Towers):
            return super().fitted(model)
        for pairs in filter(None, (self.train, self.validation)):
            self.embed_for(model, pairs)
        trained = cached(model.fit, self.train, self.validation_for(model))
        if model.frozen:
            trained.frozen = model.frozen  # one copy of the vectors serves every model
        return trained

    def score(self, model: Matcher, pairs: Pairs) -> np.ndarray:
        self.embed_for(model, pairs)
        return cached(model.score, pairs) if isinstance(model, Whisper) else model.score(pairs)

    def embed_for(self, model: Matcher, pairs: Pairs) -> None:
        for texts in (pairs.requests, pairs.texts) if model.frozen else ():
            for new in map(
                list, batched(self.frozen.unknown(texts), EMBEDDED_AT_ONCE, strict=False)
            ):
                self.frozen.remember(new, cached(embed, new, self.frozen.source, self.device))


@dataclass
class OwnMatcher(Matcher):
    entry: entries.Entry
    seed: int = 0

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        self.answer = self.entry.fit(self.seed, train, validation, "score")
        return self

    def score(self, pairs: Pairs) -> np.ndarray:
        """She is never shown the answers."""
        return self.answer(pairs.asking(pairs.requests), pairs.right.shape)


@dataclass
class Requests(Prepared):
    split: Split[Pairs, Pairs]

    @cached_property
    def study(self) -> CachedStudy:
        return CachedStudy.of(self.split, self.settings.encoder, self.settings.device)


def prepare(shop: Shop, settings: Settings) -> Requests:
    """Only as many requests are held out as can be scored at once."""
    entries.require_export(settings, list(MATCHERS))
    split = split_requests(shop, settings.seed)
    split = Split(split.train, split.validation.affordable(), split.test.affordable())
    return Requests(shop, settings, split)


def fit_runs(prepared: Requests, name: str, **changes: Any) -> list[Matcher]:
    """A model with each seed. Fine-tuning is too slow for more than one, and the baselines need one."""
    settings = prepared.settings
    usual: dict[str, dict[str, Any]] = {
        "whisper": {
            "encoder": settings.whisper_encoder or prepared.study.encoder,
            "keywords": settings.keywords or CATEGORIES,
            "epochs": settings.whisper_epochs,
        },
        "whisper-lite": {"epochs": settings.epochs},
    }
    seeds = settings.seeds[: 1 if name in (*BASELINES, *FINE_TUNING) else None]
    return [prepared.study.fit(name, seed, **usual.get(name, {}) | changes) for seed in seeds]


def fit_all(prepared: Requests) -> dict[str, list[Matcher]]:
    """The book's models. One that fine-tunes must be asked for."""
    names = [n for n in MATCHERS if n not in FINE_TUNING or n == prepared.settings.export_model]
    return {name: fit_runs(prepared, name) for name in names}


def validate(prepared: Requests) -> dict[str, float]:
    models = {name: runs[0] for name, runs in fit_all(prepared).items()}
    for entry in entries.entries(prepared.settings):
        models[entry.name] = prepared.study.fitted(OwnMatcher(entry, prepared.settings.seed))
    return {name: validation_mrr(prepared, model) for name, model in models.items()}


def cases(prepared: Requests, part: str) -> str:
    pairs = getattr(prepared.split, part)
    return digest_of(pairs.requests, pairs.items, pairs.right)


def compare(prepared: Requests, results: Results) -> dict[str, Matcher]:
    """Record each model, and return its first seed."""
    runs = fit_all(prepared)
    for name in runs:
        record(prepared, results, name, runs[name], prepared.settings.ks)
    models, study = {name: runs[name][0] for name in runs}, prepared.study
    own: dict[str, Matcher] = {}

    def record_own(entry: entries.Entry, results: Results) -> None:
        its = [study.fitted(OwnMatcher(entry, seed)) for seed in entry.seeds(prepared.settings)]
        record(prepared, results, entry.name, its, prepared.settings.ks)
        own[entry.name] = its[0]

    def on_validation() -> dict[str, float]:
        return {name: validation_mrr(prepared, model) for name, model in models.items()}

    Contest(prepared, METRIC, cases(prepared, "test"), record_own, on_validation).open(results)
    return models | own


def record(
    prepared: Requests,
    results: Results,
    model: str,
    runs: list[Matcher],
    ks: list[int] | None = None,
) -> None:
    """Both protocols, and seen and unseen items apart. With `ks`, lists of every length too."""
    train, test = prepared.study.train, prepared.split.test
    two, ten = short_lists(test.right, 2), short_lists(test.right, 10)
    seen = test.items.isin(train.items[train.right.indices])[test.right.indices]
    found: dict[tuple[str, str], list[np.ndarray]] = {}
    for run in runs:
        scores = prepared.study.score(run, test)
        whole = rank(scores, test.right)
        in_two, in_ten = rank_in_lists(scores, two), rank_in_lists(scores, ten)
        del scores  # before the next seed's are made
        values = {("", f"recall@{k}"): recall(whole, k) for k in sorted({10, *(ks or ())})}
        values["", "mrr"] = reciprocal_rank(whole)
        values["list of two", "precision@1"] = recall(in_two, 1)
        for k in (1, 2, 3, 4) if ks else ():
            values["list of ten", f"precision@{k}"] = recall(in_ten, k) / k
            values["list of ten", f"recall@{k}"] = recall(in_ten, k)
        values["list of ten", "ndcg"] = ndcg(in_ten, 10)
        for setting, keep in (("seen items", seen), ("unseen items", ~seen)):
            if np.count_nonzero(wanted := whole.per_case(keep)) > 1:
                hits = whole.per_case(keep & (whole.rank <= 10))
                values[setting, "recall@10"] = hits[wanted > 0] / wanted[wanted > 0]
        for key, by_case in values.items():
            found.setdefault(key, []).append(by_case)
    for (setting, metric), seeds in found.items():
        results.add(prepared.shop.name, model, metric, seeds, setting)


def misses(prepared: Requests, model: Matcher) -> dict[str, float]:
    """The ceiling on recall@10, and two shares of the right items that miss the model's top ten."""
    test = prepared.split.test
    ranks, best = rank(prepared.study.score(model, test), test.right), ceiling(test, 10).mean()
    missed = np.transpose(test.right.nonzero())[ranks.rank > 10]
    apart = sum({*stems(test.requests[r])}.isdisjoint(stems(test.texts[i])) for r, i in missed)
    return {
        "ceiling": best,
        "beyond any text": (1 - best) / max(1 - recall(ranks, 10).mean(), 1 - best, 1e-9),
        "no shared stem": apart / max(1, len(missed)),
    }


def fit_until_settled(prepared: Requests, name: str, most_doublings: int) -> tuple[Towers, bool]:
    """Double the first seed's epochs until that adds under 1% to its best validation MRR.

    Return the best run, and whether validation had stopped improving.
    """
    once = replace(prepared, settings=prepared.settings.but(n_seeds=1))
    once.study = prepared.study  # with the vectors that it has worked out

    def run(**changes: int) -> Towers:
        (model,) = fit_runs(once, name, **changes)
        assert isinstance(model, Towers)
        return model

    best = run()
    for _ in range(most_doublings):
        longer = run(epochs=2 * best.epochs)
        if max(longer.validation_mrr) < 1.01 * max(best.validation_mrr):
            return max(best, longer, key=lambda model: max(model.validation_mrr)), True
        best = longer
    return best, False


def trained_on(prepared: Requests, train: Pairs) -> Requests:
    """The same test, after other training pairs."""
    other = replace(prepared, split=replace(prepared.split, train=train))
    other.study.frozen = prepared.study.frozen
    return other


def validation_mrr(prepared: Requests, model: Matcher) -> float:
    pairs = prepared.split.validation
    return float(reciprocal_rank(rank(prepared.study.score(model, pairs), pairs.right)).mean())


def open_requests(shop: Shop) -> list[str]:
    table = shop["requests"]
    return table.loc[table["item_id"] == "", "request"].unique().tolist()


def refit(prepared: Requests, name: str, tried: Matcher) -> Search:
    """Fit the model again on every answered request, with what validation chose for `tried`."""
    shop, catalogue = prepared.shop, Pairs.catalogue(prepared.shop)
    study = trained_on(prepared, Pairs.from_rows(shop, answered(shop), False)).study
    study.validation = None

    def again(model: Matcher) -> Matcher:
        if isinstance(model, Fusion):
            return study.fitted(replace(model, parts={k: again(m) for k, m in model.parts.items()}))
        if isinstance(model, Towers):
            return study.fitted(replace(model, epochs=1 + int(np.argmax(model.validation_mrr))))
        return study.fitted(copy(model))

    study.embed_for(matcher := again(tried), catalogue)
    # A search stores what `embed` gives, before any projection.
    vectors = FrozenEncoder.vectors(matcher.frozen, catalogue.texts) if matcher.frozen else None
    return Search(name, matcher, catalogue, vectors, shop.item_ids.isin(shop.on_sale))


def export(prepared: Requests, models: dict[str, Matcher]) -> Export:
    def answer(name: str) -> tuple[Search, pd.DataFrame]:
        search = refit(prepared, name, models[name])
        return search, search.find(open_requests(prepared.shop))

    return hand_over(
        prepared, "matches.csv", models, lambda m: validation_mrr(prepared, models[m]), answer
    )
