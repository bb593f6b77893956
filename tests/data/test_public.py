"""Each loader on a few made-up rows in its source's format."""

import gzip
import json

import numpy as np
import pandas as pd

from stylerec.data import public, retail


def files(folder, contents):
    for name, content in contents.items():
        if isinstance(content, pd.DataFrame):
            content.to_feather(folder / name) if "feather" in name else content.to_csv(
                folder / name, index=False
            )
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return {name: folder / name for name in contents}


def test_goodbooks_joins_shelves_on_the_other_id_and_keeps_the_top_five(tmp_path):
    shelves = ["a", "b", "c", "d", "fantasy", "romance"]
    made = {
        "books.csv": "book_id,goodreads_book_id,title\n1,2,One\n2,1,Two",
        "tags.csv": pd.DataFrame({"tag_id": range(6), "tag_name": shelves}),
        "book_tags.csv": pd.DataFrame(
            {"goodreads_book_id": 2, "tag_id": range(6), "count": range(6, 0, -1)}
        ),
        "item_text_descriptions.feather": pd.DataFrame(
            {"book_id": [2], "llama31_description": ["Tale"]}
        ),
        "ratings.csv.zip": pd.DataFrame({"book_id": [2], "user_id": [9], "rating": [5]}),
    }
    tables = public.goodbooks(files(tmp_path, made))
    assert tables["items"].to_numpy().tolist() == [
        ["1", "One", "", "fantasy"],
        ["2", "Two", "Tale", ""],
    ]
    assert tables["interactions"].to_numpy().tolist() == [["9", "2", 5]]


def test_rent_the_runway_keeps_occasions_and_reads_no_measurements(tmp_path):
    days = pd.to_datetime(["2017-02-01", "2016-01-01"])
    made = {"user_id": [7, 8], "item_id": [5, 5], "review_date": days, "category": "gown"}
    made |= {"rented_for": ["wedding", None], "age": 30, "weight": 137, "bust_size": "34d"}
    pd.DataFrame(made).to_parquet(path := tmp_path / "cleandata.parquet")
    tables = public.rent_the_runway({path.name: path})
    assert tables["items"].to_numpy().tolist() == [["5", "gown"]]
    rows = [["8", "5", days[1], "other"], ["7", "5", days[0], "wedding"]]
    assert tables["interactions"].to_numpy().tolist() == rows


def test_fashion_iq_tests_on_its_validation_pairs(tmp_path):
    made = {}
    for part, item in (("train", "A"), ("val", "B")):
        made[f"asin2attr.all.{part}.new.json"] = json.dumps({item: [["top"], [], ["red", "top"]]})
        pairs = [{"target": target, "captions": ["is red", part]} for target in (item, "bare")]
        for garment in ("dress", "shirt", "toptee"):
            made[f"cap.{garment}.{part}.json"] = json.dumps(pairs if garment == "dress" else [])
    tables = public.fashion_iq(files(tmp_path, made))
    assert tables["requests"].to_numpy().tolist() == [
        ["is red, train", "A", "train"],
        ["is red, val", "B", "test"],
    ]
    assert tables["items"]["text"].tolist() == ["top red", "top red"]


def test_fashion_mnist_keeps_pictures_and_votes_in_order(tmp_path):
    made = {
        "t10k-images-idx3-ubyte.gz": gzip.compress(bytes(16) + bytes([1] * 784 + [2] * 784)),
        "t10k-labels-idx1-ubyte.gz": gzip.compress(bytes(8) + bytes([9, 0])),
        "fmh_counts.csv": "0,0,0,0,0,0,0,1,0,6\n5,0,0,0,0,0,2,0,0,0\n",
    }
    pictures, labels = public.fashion_mnist_images(files(tmp_path, made), "t10k")
    votes = public.fashion_mnist(files(tmp_path, made))["votes"].set_index("item_id")
    assert pictures[:, 27, 27].tolist() == [1, 2] and labels.tolist() == [9, 0]
    assert votes.idxmax(axis=1).to_dict() == {"0": "ankle-boot", "1": "t-shirt"}


def test_registries_stack_without_sharing_ids(tmp_path):
    made = {}
    for kind in ("apparel", "diaper"):
        made[f"1_100_100_100_{kind}_item_names.txt"] = (
            f"1 {kind}: Bébé : Baby\n2 {kind}: Hat".encode("cp1252")
        )
        made[f"1_100_100_100_{kind}_regs.csv"] = "1,2\n"
    tables = public.baby_registry(files(tmp_path, made), ["apparel", "diaper"])
    assert tables["items"]["title"].tolist() == ["Bébé", "Hat"] * 2
    assert tables["baskets"].groupby("basket_id")["item_id"].agg(list).tolist() == [
        ["apparel-1", "apparel-2"],
        ["diaper-1", "diaper-2"],
    ]


def test_belgian_baskets_are_lines(tmp_path):
    tables = public.belgian_retail(files(tmp_path, {"retail.dat": "0 1 \r\n1 \r\n"}))
    assert tables["baskets"].to_numpy().tolist() == [["0", "0"], ["0", "1"], ["1", "1"]]


def test_amazon_items_do_not_leak_their_reviews(tmp_path):
    made = {
        "products.csv": "about_item,asin,customer_review_summary,title\nCotton,A,Runs small,Polo",
        "reviews.csv": "asin,reviewText\nA,Runs small\nA,Runs small\nA,",
    }
    tables = public.amazon_clothing(files(tmp_path, made))
    assert tables["items"].to_numpy().tolist() == [["A", "Polo", "Cotton"]]
    assert tables["requests"].to_numpy().tolist() == [["Runs small", "A"]]


def test_plots_describe_films_and_reviews_ask_for_them(tmp_path):
    rows = {
        "category": ["plot", "fresh", "rotten"],
        "text": ["A dog", "Fun", "Dull"],
        "movie_name": list("aab"),
    }
    tables = public.rotten_tomatoes(
        files(tmp_path, {"rotten_tomatoes_corpus_full.csv.bz2": pd.DataFrame(rows)})
    )
    assert tables["items"]["text"].tolist() == ["A dog"]
    assert tables["requests"].to_numpy().tolist() == [["Fun", "a"]]


def test_home_depot_keeps_grades(tmp_path):
    row = {
        "id": [1],
        "product_uid": [10],
        "product_title": ["Nail"],
        "search_term": ["tack"],
        "relevance": [2.5],
    }
    tables = public.home_depot(files(tmp_path, {"train.csv.zip": pd.DataFrame(row)}))
    assert tables["requests"].to_numpy().tolist() == [["tack", "10", 2.5]]


def test_paintings_are_read_despite_their_line_ends(tmp_path):
    made = {"ABSTRACT_groundTruth.csv": "filename,Awe,Fear\ra.jpg,5,1\rb.jpg,0,2"}
    tables = public.abstract_paintings(files(tmp_path, made))
    assert (
        tables["votes"]["fear"].tolist() == [1, 2] and tables["items"]["image"][1] == "images/b.jpg"
    )


def test_each_cleaning_rule_removes_its_own_line():
    lines = pd.DataFrame(
        {
            "InvoiceNo": ["C1", "2", "3", "4", "5"],
            "Quantity": [1, 0, 1, 1, 1],
            "UnitPrice": 1.0,
            "StockCode": ["12345", "12345", "POST", "12345", "12345A"],
            "CustomerID": [1, 1, 1, np.nan, 1],
        }
    )
    assert [np.flatnonzero(found).tolist() for found in retail.faults(lines).values()] == [
        [0],
        [1],
        [2],
        [3],
    ]


def test_polyvore_keeps_the_makers_split_and_tells_namesakes_apart(tmp_path):
    made = {
        "category_id.txt": "2 Day Dresses\n3 Hats\n4 Sofas\n5 Hats\n",
        "train_no_dup_new_100.json": json.dumps([{"items_category": [2, 3], "set_id": "a"}]),
        "test_no_dup_new_100.json": json.dumps([{"items_category": [5], "set_id": "b"}]),
    }
    tables = public.polyvore(files(tmp_path, made))
    assert tables["items"]["title"].tolist() == ["Day Dresses", "Hats (3)", "Hats (5)"]
    rows = [["a", "2", "train"], ["a", "3", "train"], ["b", "5", "test"]]
    assert tables["baskets"].to_numpy().tolist() == rows
