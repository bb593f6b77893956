"""The paper's human study: blind sheets for raters, and the analysis of what they send back."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.whisper.matchers import Matcher
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.serving import matches

KS = (3, 5, 7)
N_RATERS = 3
FEWEST_GRADES = 10


def lists_to_rate(matchers: Mapping[str, Matcher], pairs: Pairs, names: pd.Series) -> pd.DataFrame:
    """The key: a row for each request, model and k. A list's code comes from its content alone."""
    rows = []
    for model, matcher in matchers.items():
        for request, found in matches(matcher, pairs, max(KS)).groupby("request"):
            for k in KS:
                items = "\n".join(names[found["item_id"][:k]])
                code = "L" + hashlib.sha256(f"{request}\n{items}".encode()).hexdigest()[:8]
                rows.append((code, model, k, request, items))
    return pd.DataFrame(rows, columns=["list", "model", "k", "request", "items"]).sort_values(
        "list"
    )


def blind_sheet(key: pd.DataFrame) -> pd.DataFrame:
    """What a rater sees: the lists in a jumbled order, with nothing to say who made them."""
    return key[["list", "request", "items"]].drop_duplicates("list").assign(rating="")


def opinions(ratings: pd.DataFrame, key: pd.DataFrame) -> pd.DataFrame:
    """1 and 2 count as −1, 3 as 0, and 4 and 5 as +1. A list needs three raters, or is left out."""
    by_list = np.sign(ratings["rating"] - 3).groupby(ratings["list"])
    means = by_list.mean()[by_list.size() >= N_RATERS].rename("opinion")
    found = key.merge(means, on="list")[["request", "model", "k", "opinion"]]
    if found.empty or found.value_counts(["model", "k"]).min() < 2:
        raise StyleRecError(f"Too few lists have {N_RATERS} ratings. Fill in more of the sheets.")
    return found


def well_graded(shop: Shop, pairs: Pairs) -> Pairs:
    """The requests that have enough graded items, or as many of them as can be scored at once."""
    rows = np.flatnonzero(pd.Index(pairs.requests).isin(_grades(shop, pairs)["request"]))
    requests = [pairs.requests[row] for row in rows]
    return replace(pairs, requests=requests, right=pairs.right[rows]).affordable()


def graded_opinions(shop: Shop, pairs: Pairs, scores: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The same rows from existing grades, stretched to run from −1 to +1.

    A model orders the items that were graded for a request, and a list's opinion is the mean grade
    of its first k. `random` is the mean over every order. Requests need ten graded items.
    """
    table, (low, high) = _grades(shop, pairs), shop.scale("grade")
    table = table.sample(frac=1, random_state=0)  # so that a tie is settled by lot
    table["opinion"] = 2 * (table["grade"] - low) / (high - low) - 1
    cells = (
        pd.Index(pairs.requests).get_indexer(table["request"]),
        pairs.items.get_indexer(table["item_id"]),
    )
    found = {("random", k): table.groupby("request")["opinion"].mean() for k in KS}
    for model, matrix in scores.items():
        ordered = table.iloc[np.argsort(-matrix[cells], kind="stable")].groupby("request")
        for k in KS:
            found[model, k] = ordered.head(k).groupby("request")["opinion"].mean()
    return pd.concat(found, names=["model", "k"]).reset_index()


def _grades(shop: Shop, pairs: Pairs) -> pd.DataFrame:
    if "grade" not in (graded := shop["requests"]):
        raise StyleRecError("The graded data set's requests.csv has no grade column.")
    table = graded.dropna().groupby(["request", "item_id"], as_index=False)["grade"].mean()
    table = table[table["request"].isin(pairs.requests) & table["item_id"].isin(pairs.items)]
    table = table[table.groupby("request")["grade"].transform("size") >= FEWEST_GRADES]
    if table["request"].nunique() < 2:
        raise StyleRecError(f"Fewer than two test requests have {FEWEST_GRADES} graded items.")
    return table
