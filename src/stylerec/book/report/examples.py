"""A few real answers from each shipped model, and how long one takes."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from stylerec.data import Shop

LENGTH, CASES = 6, 2

type Rows = list[tuple[str, list[str]]]  # each has a heading, and items' ids
type Question = tuple[Rows, str, Callable[[], pd.DataFrame]]  # with the answer's heading


def examples(job: str, model: Any, shop: Shop) -> tuple[Rows, float]:
    """Headed rows of items, and the milliseconds that one answer takes."""
    rows, times = [], []
    for given, heading, ask in _questions(job, model, shop):
        if answer := ask()["item_id"].tolist():
            rows += [*given, (heading, answer)]
        for _ in range(3 if job not in ("search", "storefront") else 0):
            times.append(_timed(ask))
    if job in ("search", "storefront"):  # a request that was made before would be remembered
        known = getattr(model, "search", model) is not None
        ask = model.find if job == "search" else partial(_visit, model, _customers(shop)[0][0])
        times = [_timed(partial(ask, f"a gift under {n}0" * known)) for n in range(1, 6)]
    return [row for row in rows if row[1]], 1000 * float(np.median(times))


def _questions(job: str, model: Any, shop: Shop) -> Iterator[Question]:
    how = {"k": LENGTH, "among": shop.on_sale}
    if job == "personas":
        for item in list(shop.pictures)[:CASES]:
            yield _persona_question(model, shop, item)
    elif job == "search":
        for request in shop["requests"]["request"].unique()[-CASES:]:
            yield [], f"“{request}”", partial(model.find, [request], **how)
    elif job == "carts":
        for _, items in _typical(shop["baskets"], "basket_id"):
            ask = partial(model.recommend_from, {"cart": items[:3]}, **how)
            yield [("A cart holds", items[:3])], "Add to it", ask
    else:
        for number, (user, items) in enumerate(_customers(shop)):
            given, heading, ask = (
                [("A customer has had", items[-LENGTH:])],
                "Offer",
                model.recommend,
            )
            if styles := getattr(model, "styles", []) if job in ("styles", "storefront") else []:
                heading, ask = f"They tick {styles[number]}", partial(ask, style=styles[number])
            yield given, heading, partial(ask, [user], **how)


def _persona_question(model: Any, shop: Shop, item: str) -> Question:
    def ask() -> pd.DataFrame:
        return model.predict([shop.picture(item)]).assign(item_id=item)

    shares = ask().iloc[0].drop("item_id").astype(float).nlargest(3)
    return [], ", ".join(f"{name} {share:.0%}" for name, share in shares.items()), ask


def _visit(store: Any, user: str, request: str) -> pd.DataFrame:
    return store.recommend([user], request=request)


def _customers(shop: Shop) -> list[tuple[str, list[str]]]:
    if "interactions" not in shop.tables:
        return [("a new visitor", [])]
    log = shop["interactions"]
    return _typical(log.sort_values("timestamp") if "timestamp" in log else log, "user_id")


def _typical(table: pd.DataFrame, by: str) -> list[tuple[str, list[str]]]:
    """Those of middling size, among the ones with the most rows, each with its items."""
    sizes = table[by].value_counts()
    middle = sizes[sizes >= min(3, sizes.max())]
    chosen = middle.index[max(0, len(middle) // 2 - 1) :][:CASES]
    return [(who, table.loc[table[by] == who, "item_id"].unique().tolist()) for who in chosen]


def _timed(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
