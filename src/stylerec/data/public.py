"""Turns each public data set's files into a shop's tables. The data cards give their terms."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

type Files = dict[str, Path]
type Tables = dict[str, pd.DataFrame]

GARMENTS = "t-shirt trouser pullover dress coat sandal shirt sneaker bag ankle-boot"
SHELVES = (
    "fantasy young-adult mystery non-fiction romance classics historical-fiction science-fiction"
)


def fashion_mnist_images(files: Files, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The grey 28 × 28 pictures of `train` or `t10k`, and Zalando's one label for each."""

    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress(files[name].read_bytes()), np.uint8, offset=header)

    pictures = read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    return pictures, read(f"{part}-labels-idx1-ubyte.gz", 8)


def fashion_mnist(files: Files) -> Tables:
    votes = pd.read_csv(files["fmh_counts.csv"], names=GARMENTS.split())
    votes.insert(0, "item_id", votes.index.astype(str))
    return {"items": votes[["item_id"]], "votes": votes}


def abstract_paintings(files: Files) -> Tables:
    votes = pd.read_csv(files["ABSTRACT_groundTruth.csv"]).rename(columns=str.lower)
    votes = votes.rename(columns={"filename": "item_id"})
    return {"items": votes[["item_id"]].assign(image="images/" + votes["item_id"]), "votes": votes}


def goodbooks(files: Files) -> Tables:
    """A book's styles are those of our eight shelves that are among its top five."""
    books = pd.read_csv(files["books.csv"])
    tags = pd.read_csv(files["book_tags.csv"]).merge(pd.read_csv(files["tags.csv"]))
    top = tags.sort_values("count", ascending=False, kind="stable").groupby("goodreads_book_id")
    top = top.head(5)[lambda table: table["tag_name"].isin(SHELVES.split())]
    styles = top.groupby("goodreads_book_id")["tag_name"].agg("|".join)
    texts = pd.read_feather(files["item_text_descriptions.feather"]).set_index("book_id")
    items = {
        "item_id": books["book_id"].astype(str),
        "title": books["title"],
        "text": books["book_id"].map(texts["llama31_description"]).fillna(""),
        "styles": books["goodreads_book_id"].map(styles).fillna(""),
    }
    ratings = pd.read_csv(files["ratings.csv.zip"], dtype={"book_id": str, "user_id": str})
    ratings = ratings.rename(columns={"book_id": "item_id"})[["user_id", "item_id", "rating"]]
    return {"items": pd.DataFrame(items), "interactions": ratings}


def rent_the_runway(files: Files) -> Tables:
    """Only these columns are read. The file also has customers' ages and measurements."""
    names = {"review_date": "timestamp", "rented_for": "occasion", "category": "title"}
    rows = pd.read_parquet(files["cleandata.parquet"], columns=["user_id", "item_id", *names])
    rows = rows.rename(columns=names).astype(dict.fromkeys(["user_id", "item_id", "occasion"], str))
    rows = rows.fillna({"occasion": "other"}).sort_values("timestamp", kind="stable")
    items = rows[["item_id", "title"]].drop_duplicates("item_id")
    return {"items": items, "interactions": rows.drop(columns="title")}


def fashion_iq(files: Files) -> Tables:
    """Its validation pairs are our test set. Targets with no attributes have no text, and go."""
    attributes: dict[str, list[list[str]]] = {}
    pairs = []
    for part, split in (("train", "train"), ("val", "test")):
        attributes |= json.loads(files[f"asin2attr.all.{part}.new.json"].read_bytes())
        for garment in ("dress", "shirt", "toptee"):
            for pair in json.loads(files[f"cap.{garment}.{part}.json"].read_bytes()):
                pairs.append((", ".join(pair["captions"]).strip(), pair["target"], split))
    requests = pd.DataFrame(pairs, columns=["request", "item_id", "split"])
    requests = requests[requests["item_id"].isin(attributes)].reset_index(drop=True)
    items = requests[["item_id", "split"]].drop_duplicates("item_id", keep="last")
    words = [[word for group in attributes[item] for word in group] for item in items["item_id"]]
    items = items.assign(text=[" ".join(dict.fromkeys(found)) for found in words])
    return {"items": items.reset_index(drop=True), "requests": requests}


def amazon_clothing(files: Files) -> Tables:
    """A review stands in for a request. `customer_review_summary` would leak it, so is unused."""
    items = _pick(files["products.csv"], asin="item_id", title="title", about_item="text")
    requests = _pick(files["reviews.csv"], reviewText="request", asin="item_id")
    return {"items": items, "requests": requests[requests["request"] != ""].drop_duplicates()}


def rotten_tomatoes(files: Files) -> Tables:
    path = files["rotten_tomatoes_corpus_full.csv.bz2"]
    rows = _pick(path, movie_name="item_id", text="text", category="category")
    is_plot = rows.pop("category") == "plot"
    items = rows[is_plot].drop_duplicates("item_id")
    requests = rows[~is_plot & rows["item_id"].isin(items["item_id"])]
    return {
        "items": items.assign(title=items["item_id"].str.replace("_", " ")),
        "requests": requests.rename(columns={"text": "request"})[["request", "item_id"]],
    }


def home_depot(files: Files) -> Tables:
    rows = pd.read_csv(files["train.csv.zip"], encoding="latin-1", dtype={"product_uid": str})
    rows.columns = ["row", "item_id", "title", "request", "grade"]
    return {
        "items": rows[["item_id", "title"]].drop_duplicates("item_id"),
        "requests": rows[["request", "item_id", "grade"]],
    }


def baby_registry(files: Files, categories: Iterable[str]) -> Tables:
    """Registries of the given categories, stacked. No basket mixes two of them."""
    items, baskets = [], []
    for category in categories:
        stem = f"1_100_100_100_{category}"
        for line in files[f"{stem}_item_names.txt"].read_text("cp1252").splitlines():
            number, _, name = line.partition(" ")  # then "category: product : department"
            items.append((f"{category}-{number}", name.split(":")[1].strip()))
        for line in files[f"{stem}_regs.csv"].read_text("ascii").split():
            baskets.append([f"{category}-{number}" for number in line.split(",")])
    return {"items": pd.DataFrame(items, columns=["item_id", "title"]), "baskets": _long(baskets)}


def polyvore(files: Files) -> Tables:
    """An item is a kind of garment. Two kinds can share a name, so those get their number too."""
    rows = [
        (outfit["set_id"], str(kind), split)
        for split in ("train", "test")
        for outfit in json.loads(files[f"{split}_no_dup_new_100.json"].read_bytes())
        for kind in outfit["items_category"]
    ]
    baskets = pd.DataFrame(rows, columns=["basket_id", "item_id", "split"])
    lines = files["category_id.txt"].read_text("utf-8").splitlines()
    items = pd.DataFrame([line.split(maxsplit=1) for line in lines], columns=["item_id", "title"])
    items = items[items["item_id"].isin(baskets["item_id"])]
    numbered = items["title"] + " (" + items["item_id"] + ")"
    titles = items["title"].mask(items["title"].duplicated(keep=False), numbered)
    return {"items": items.assign(title=titles), "baskets": baskets}


def belgian_retail(files: Files) -> Tables:
    baskets = _long([line.split() for line in files["retail.dat"].read_text("ascii").splitlines()])
    return {"items": baskets[["item_id"]].drop_duplicates(), "baskets": baskets}


def _pick(path: Path, **names: str) -> pd.DataFrame:
    table = pd.read_csv(path, usecols=list(names), dtype=str, na_filter=False)
    return table[list(names)].rename(columns=names)


def _long(baskets: list[list[str]]) -> pd.DataFrame:
    rows = [(str(number), item) for number, basket in enumerate(baskets) for item in basket]
    return pd.DataFrame(rows, columns=["basket_id", "item_id"])
