"""The names that the `data` parameter accepts, and what each one loads."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from stylerec.data import public
from stylerec.data.boutique import simulate
from stylerec.data.download import fetch_folder, manifest
from stylerec.data.folder import EVERYTHING, FolderReader, read_folder
from stylerec.data.retail import online_retail
from stylerec.data.shop import Scale, Shop
from stylerec.data.sources import is_shop
from stylerec.errors import StyleRecError, check_name
from stylerec.files import content_digest


@dataclass(frozen=True)
class PublicData:
    folder: str  # in the manifest
    convert: Callable[[public.Files], public.Tables]
    about: str
    scales: dict[str, Scale] = field(default_factory=dict)


PUBLIC = {
    "online-retail": PublicData(
        "online-retail", online_retail, "It holds a year of orders from a gift and homeware shop."
    ),
    "rent-the-runway": PublicData(
        "rent-the-runway",
        public.rent_the_runway,
        "It holds the rentals that customers of Rent the Runway reviewed, each with the occasion "
        "that she gave. A rental's date is that of its review, and a garment has no name but its "
        "category.",
    ),
    "fashion-mnist": PublicData(
        "fashion-mnist",
        public.fashion_mnist,
        "It holds Zalando's small grey product pictures, each with dozens of people's votes on "
        "what it shows (Fashion-MNIST-H). Its classes are garments, which stand in for personas.",
    ),
    "abstract-paintings": PublicData(
        "abstract-paintings",
        public.abstract_paintings,
        "It holds abstract paintings, with people's votes on the emotion that each one stirs.",
    ),
    "goodbooks": PublicData(
        "goodbooks",
        public.goodbooks,
        "It holds readers' ratings of books, and a rating of any value counts as a click. Readers' "
        "genre shelves are the styles, and the descriptions were written by Llama 3.1. This "
        "edition keeps at most 100 ratings a book, so popularity says almost nothing.",
    ),
    "fashion-iq": PublicData(
        "fashion-iq",
        public.fashion_iq,
        "Its requests were written by people who compared the wanted garment with a picture of "
        "another, which no model here sees. An item's text is a handful of keywords, so many "
        "requests cannot be answered from the text at all.",
    ),
    "amazon-clothing": PublicData(
        "amazon-clothing", public.amazon_clothing, "Reviews of clothes stand in for requests."
    ),
    "rotten-tomatoes": PublicData(
        "rotten-tomatoes", public.rotten_tomatoes, "Reviews of films stand in for requests."
    ),
    "home-depot": PublicData(
        "home-depot",
        public.home_depot,
        "It holds shoppers' searches, with people's grades.",
        {"grade": (1, 3)},
    ),
    "polyvore": PublicData(
        "polyvore",
        public.polyvore,
        "Each basket is an outfit that someone composed on the fashion site Polyvore. An item is a "
        "kind of garment or accessory, not a product.",
    ),
    "baby-apparel": PublicData(
        "baby-registry",
        partial(public.baby_registry, categories=["apparel"]),
        "Each basket is the apparel section of a gift list that parents made for a baby on Amazon. "
        "The section also holds a few things that are not clothes.",
    ),
    "baby-3-category": PublicData(
        "baby-registry",
        partial(public.baby_registry, categories=["apparel", "diaper", "feeding"]),
        "Each basket is one section (apparel, diapers or feeding) of a gift list for a baby.",
    ),
    "belgian-retail": PublicData(
        "belgian-retail", public.belgian_retail, "It holds the receipts of a Belgian supermarket."
    ),
}

BUILT_IN = ("boutique", *PUBLIC)


def load(name: str, parts: Collection[str] = EVERYTHING) -> Shop:
    """Load `boutique`, a public data set by its name, or a shop's folder by its path."""
    if folder := folder_of(name):
        return read_folder(folder, parts)
    if name == "boutique":
        return simulate().shop
    source = PUBLIC[name]
    files = fetch_folder(source.folder)
    tables = {key: table.reset_index(drop=True) for key, table in source.convert(files).items()}
    items = tables["items"]
    pictures: dict[str, Path | np.ndarray] = {}
    pretraining = None
    if name == "fashion-mnist":
        pretraining = partial(public.fashion_mnist_images, files, "train")
        pixels, _ = public.fashion_mnist_images(files, "t10k")
        pictures.update(zip(items["item_id"], pixels, strict=True))
    elif "image" in items:
        pictures.update(zip(items["item_id"], items["image"].map(files), strict=True))
    return Shop(
        name,
        tables,
        pictures,
        source.about,
        pretraining=pretraining,
        public=True,
        scales=source.scales,
    )


def load_all(data: str, parts: Collection[str] = EVERYTHING) -> list[Shop]:
    """Load each of the comma-separated names and folders. Of a folder, only `parts` are read."""
    shops = [load(name, parts) for name in parse(data)]
    if len({shop.name for shop in shops}) < len(shops):
        raise StyleRecError(f"Two data sets in {data!r} have one name, so their results would mix.")
    return shops


def parse(data: str) -> list[str]:
    """The names in a `data` parameter. One that is neither a data set nor a folder is refused."""
    names = [data] if _is_folder(data) else [name.strip() for name in data.split(",")]
    for name in names:
        folder_of(name)
    return names


def data_digests(data: str) -> list[str]:
    """The hashes of the files behind a `data` parameter. Nothing is downloaded."""
    digests = []
    for name in parse(data):
        if folder := folder_of(name):
            files = FolderReader(folder).files()
            digests += [f"{file.name} {content_digest(file)}" for file in files]
        elif name in PUBLIC:
            prefix = f"{PUBLIC[name].folder}/"
            digests += [f.sha256 for f in manifest().values() if f.name.startswith(prefix)]
    return digests


def folder_of(name: str) -> Path | None:
    """The folder that a name means, or None for a data set. A shop's folder wins over a data set."""
    if _is_folder(name) and (name not in BUILT_IN or is_shop(Path(name))):
        return Path(name).expanduser()
    check_name(name, BUILT_IN, "folder or data set")
    return None


def _is_folder(name: str) -> bool:
    return bool(name) and Path(name).expanduser().is_dir()
