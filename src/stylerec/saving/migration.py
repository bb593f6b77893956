"""Brings the tree of a format 1 file up to format 2. The arrays need no change."""

from typing import Any

from stylerec.recommenders.base import Recommender
from stylerec.saving import kinds

type Fields = dict[str, Any]

RENAMED = {
    "SCR": {"encoder": "text_encoder"},
    "MixtureDPP": {"kinds": "components"},
    "ResidualTowers": {"rarity": "idf"},
}
ADDED: dict[str, Fields] = {
    "SCR": {"anneal": False, "plain_condition": False},
    "TextEncoder": {"strict": False},
    "Restyler": {"guesses": None, "trained": None},
    "WhisperLite": {"frozen": None},
    "ResidualTowers": {"frozen": None},
}


def from_format_1(tree: Any) -> Any:
    match tree:
        case {"object": [name, old, networks]}:
            renamed = RENAMED.get(name, {})
            fields = {renamed.get(key, key): from_format_1(value) for key, value in old.items()}
            if issubclass(kinds.named(name), Recommender):
                fields["disliked"] = None
            fields = _search(fields) if name == "Search" else ADDED.get(name, {}) | fields
            return {"object": [name, fields, networks]}
        case dict():
            return {key: from_format_1(value) for key, value in tree.items()}
        case list():
            return list(map(from_format_1, tree))
    return tree


def _search(old: Fields) -> Fields:
    """A search held the parts of its matcher, and now holds the matcher."""
    towers, train, weights = old.pop("towers"), old.pop("train"), old.pop("weights")
    frozen = _object("FrozenEncoder", source=old.pop("encoder"), device=old.pop("device"))
    if towers and "frozen" in towers["object"][1]:
        towers["object"][1]["frozen"] = frozen
    matchers = {
        "random": _object("RandomMatcher", seed=0),
        "popularity": _object("PopularMatcher", train=train),
        "bm25": _object("BM25"),
        "bm25-expanded": _object("ExpandedBM25", train=train),
        "zero-shot": _object("ZeroShot", frozen=frozen),
        "ours": _object(
            "Fusion", parts={"dict": {"residual": towers}}, weights=weights, train=train
        ),
    }
    return old | {"matcher": matchers.get(old["model"], towers)}


def _object(name: str, **fields: Any) -> Fields:
    return {"object": [name, fields, {}]}
