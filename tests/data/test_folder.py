import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylerec.data import Shop, load, load_all, read_folder, write_folder
from stylerec.data.dates import as_times
from stylerec.data.sources import Source
from stylerec.errors import StyleRecError

ITEMS = 'item_id,title\n007,"Café dress, red"\n7,Naïve top\nNA,£5 socks\n'
CLICKS = "user_id,item_id,timestamp,rating\nann,007,2024-03-02,4.5\nbo,NA,2024-03-31,3\n"


SPELLINGS = ["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d %b %Y, %H:%M:%S", "%Y/%m/%d %H:%M:%S"]
UNPADDED = "basket_id,item_id\n" + "".join(f"{n},1\n" for n in range(20))
MONTHS = "user_id,item_id,timestamp\n" + "".join(f"u,7,01/{n:02}/2024\n" for n in range(1, 13))
TIMES = "user_id,item_id,timestamp\na,7,{}\nb,7,{}"


def folder(path, **files):
    for name, text in {"items": ITEMS, **files}.items():
        (path / f"{name}.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_folder(path)


@pytest.mark.parametrize(
    "saved",
    [
        ITEMS,
        ITEMS.encode("utf-8-sig"),
        ITEMS.encode("utf-16"),
        ITEMS.replace("\n", "\r\n").encode("cp1252"),
        ITEMS.replace("\n", "\r"),
        "Our catalogue\n\n" + ITEMS.replace("\n7", "\n\n,\n7"),
        " Item ID ;Title;\n007;Café dress, red;\n7;Naïve top;\nNA;£5 socks;\n",
        "item_id\ttitle\n007\tCafé dress, red\n7\tNaïve top\nNA\t£5 socks",
        ITEMS + "7,Naïve top\n",
        '"Our\ncatalogue"\n' + ITEMS,
        '"Best" sellers\n' + ITEMS,
        ITEMS.replace("item_id", '"Item\nID"'),
        ITEMS.replace("top\n", "top,\n"),
        ITEMS.replace("\n", ",\n").replace("title,", "title"),
        ITEMS.replace(",", ", ").replace(",  ", ", ").replace("top\n", "top,\n"),
        'x,TITLE,x,item_id\n1,"Café dress, red",,007\n2,Naïve top,,7\n3,£5 socks,,NA',
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    assert folder(tmp_path, items=saved)["items"][["item_id", "title"]].to_dict("list") == {
        "item_id": ["007", "7", "NA"],
        "title": ["Café dress, red", "Naïve top", "£5 socks"],
    }


@pytest.mark.parametrize(
    "dates",
    [
        ("02/03/2024", "31/03/2024"),
        ("3/2/2024", "3/31/2024"),
        ("3/2/24 12:00 AM", "3/31/24 0:00"),
        ("2.3.24", "31.3.24 01:00 +0100"),
        ("2-Mar-24", "31-Mar-24"),
        ("March 2, 2024", "March 31, 2024"),
        ("2024/03/02", "2024/03/31"),
        ("Sat, 02 Mar 2024 00:00:00 GMT", "Sun, 31 Mar 2024 00:00:00 GMT"),
        ("Sat 02/03/2024", "Sun 31/03/2024"),
        ("2024-03-02T02:00:00+02:00", "2024-03-31"),
        ("2/3/2024 02:00 GMT+0200", "31/3/2024"),
        ("20240302", "20240331"),
        ("2024030200", "2024033100"),
        ("1709337600", "1711843200"),
        ("1709337600000", "1711843200000"),
    ],
)
def test_other_spellings_of_dates_and_numbers(tmp_path, dates):
    saved = "user_id;item_id;timestamp;rating\nann;007;{};4,5\nbo;NA;{};3\n".format(*dates)
    clean = folder(tmp_path, interactions=CLICKS)["interactions"]
    pd.testing.assert_frame_equal(folder(tmp_path, interactions=saved)["interactions"], clean)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"items": "sku,title\n1,a"}, "items.csv has no header row that names item_id"),
        (
            {"items": "item_id,title\n1,a\n\n1,b"},
            "items.csv, row 4, column item_id: '1' is listed twice",
        ),
        ({"items": "item_id,title\n1,red, long"}, "double quotes"),
        ({"items": "item_id,title,Title\n1,a,b"}, "two columns named title"),
        ({"items": "item_id,available\n1,maybe"}, "'maybe' is not true"),
        ({"baskets": "basket_id,item_id\nb,7\n,7"}, "row 3, column basket_id"),
        ({"baskets": "basket_id,item_id,split\nb,7,dev"}, "'dev' is not train"),
        ({"ratings": "item_id,boho\n7,0"}, "must be 1 or more"),
        ({"votes": "item_id;boho\n7;1,234"}, "ambiguous"),
        ({"interactions": CLICKS.replace("4.5", "good")}, "'good' is not a number"),
        ({"interactions": CLICKS.replace("2024-03-31", "soon")}, "row 3, column timestamp"),
        (
            {"interactions": "user_id,item_id,timestamp\na,7,01/02/2024"},
            "may be 2024-02-01 .* or 2024-01-02",
        ),
        ({"interactions": TIMES.format("13/02/2024", "02/13/2024")}, "row 3.*one format"),
        (
            {"interactions": TIMES.format("24/03/15", "24/04/02")},
            "may be 2024-03-15 .* or 2015-03-24",
        ),
        ({"interactions": TIMES.format("2024-03-02", "10:30")}, "'10:30' is not a date"),
        ({"interactions": TIMES.format("2024-03-02", "31/02/2024")}, "is not a date"),
        ({"interactions": TIMES.format("2024-03-02", "31/03/2024")}, "row 3.*one format"),
        ({"interactions": TIMES.format("2024-03-02", "today")}, "'today' is not a date"),
        ({"interactions": TIMES.format("2024-03-02", "2142-03-01")}, "row 3.* is too late"),
        ({"interactions": TIMES.format("1970-01-01", "2024-03-02")}, "row 2.* is too early"),
        ({"baskets": "basket_id,item_id\n7.01234E+12,7"}, "row 2, column basket_id.* rounded"),
        ({"interactions": TIMES.format("20240301", "20240231")}, "row 3.*'20240231' is not a date"),
        ({"interactions": MONTHS + "u,7,03/15/2024"}, "may be 2024-01-02 .* or 2024-02-01"),
        ({"interactions": "user_id,item_id\nNULL,7"}, "row 2, column user_id: '' must not be"),
        ({"interactions": "user_id,item_id\n1001,7\n1001.0,7"}, "also there without"),
        ({"items": 'item_id,title\na,"Rose dress\nb,B\nc,Skirt 12"'}, "row 2.*several rows"),
        ({"items": "item_id,title,styles\na,Dress, red,\nb,Top, blue,\nc,C,x"}, "' red' looks"),
        ({"items": "item_id,title\na,żółta".encode("cp1250")}, "not Western European"),
        ({"baskets": "basket_id;item_id\n7,01234E+12;7"}, "rounded"),
        ({"items": "item_id\n" + "".join(f"{n}23456789012345000\n" for n in "12345")}, "rounded"),
        ({"baskets": "basket_id,item_id\nb,7.0\nc,7.0"}, "decimal point"),
        ({"baskets": "basket_id,item_id\nb,x\nc,y"}, "nor is any other"),
        ({"items": "item_id,title,styles,\na,Dress, red,boho"}, "row 2: 'boho' is beyond"),
        ({"items": "item_id,title,styles\nb,T,x\nc,U,x\na,Dress, red,"}, "row 4.*' red' looks"),
        ({"items": 'item_id,title\n1,"12 inch\n2,"b"\n3,c'}, "row 2: a double quote"),
        ({"items": "item_id,available\n1,no\n2,false"}, "nothing could be recommended"),
        ({"items": 'item_id,title\n1,a\n2,"b\n3,c'}, "row 3: a double quote is never closed"),
        ({"items": "item_id\n01", "baskets": UNPADDED}, "leading zeros"),
        ({"interactions": "user_id,item_id"}, "no rows"),
        ({"interactions": b""}, "no header row"),
        ({"ratings": "item_id,boho,edgy\n7,,2\n007,3,2"}, "row 2, column boho"),
    ],
)
def test_bad_input_is_named(tmp_path, files, message):
    with pytest.raises(StyleRecError, match=message):
        folder(tmp_path, **files)


def test_unknown_items_are_counted_and_missing_tables_named(tmp_path):
    shop = folder(tmp_path, baskets="basket_id,item_id\nb,7\nb,07")
    assert len(shop["baskets"]) == 1 and "left out: 1, the first being '07'" in shop.about
    with pytest.raises(StyleRecError, match=r"no requests\.csv"):
        shop["requests"]


def test_every_bad_column_is_named_at_once_but_only_in_the_tables_asked_for(tmp_path):
    bad = CLICKS.replace("4.5", "good").replace(",3\n", ",fair\n").replace("bo,", ",")
    with pytest.raises(StyleRecError) as error:
        folder(tmp_path, interactions=bad, baskets="basket_id,item_id\n,7")
    assert re.sub(r" To settle.*\n.*", "", str(error.value)).splitlines() == [
        "interactions.csv, row 3, column user_id: '' must not be empty or null.",
        "interactions.csv, row 2, column rating: 'good' is not a number. The column has 2 such cells.",
        "baskets.csv, row 2, column basket_id: '' must not be empty or null.",
    ]
    assert list(read_folder(tmp_path, ["requests"]).tables) == ["items"]


def test_duplicates_are_counted_and_kept_only_where_they_may_be_different_people(tmp_path):
    shop = folder(
        tmp_path,
        interactions=CLICKS + "bo,NA,2024-03-31,3\n" * 2,
        votes="item_id,a,b\n7,1,0\n7,1,0",
        ratings="item_id,rater,a,b,Notes,id\n7,x,1,2,nice,1\n7,x,1,2,,2",
    )
    assert [len(shop[name]) for name in ("interactions", "votes", "ratings")] == [2, 2, 1]
    assert "interactions.csv count once: 2" in shop.about and "votes.csv are kept" in shop.about
    assert "not taken as personas: notes, id" in shop.about


@pytest.mark.parametrize(("text", "encoding"), [("Платье", "cp1251"), ("红色连衣裙", "gbk")])
def test_text_in_another_encoding_is_refused_until_that_is_named(tmp_path, text, encoding):
    with pytest.raises(StyleRecError, match=r"items\.csv, line 2: the file is not UTF-8"):
        folder(tmp_path, items=f"item_id\n{text}".encode(encoding))
    (tmp_path / "shop.yml").write_text(f"items: {{encoding: {encoding}}}")
    assert list(read_folder(tmp_path).item_ids) == [text]


def test_parquet_gives_the_same_tables(tmp_path):
    items = {"Item ID": [12345678901234, 7], "styles": [["a", "b"], []], "available": [True, False]}
    pd.DataFrame(items).set_index("Item ID").to_parquet(tmp_path / "Items.parquet")
    asked = {"request": ["x", "y"], "item_id": [12345678901234, None], "grade": [2.5, None]}
    pd.DataFrame(asked).to_parquet(tmp_path / "requests.parquet")
    when = pd.to_datetime(["2024-03-02 01:00"]).tz_localize("Europe/Paris")
    clicks = {"user_id": pd.Categorical(["NA"]), "item_id": [7], "timestamp": when, "x": [{"a": 1}]}
    pd.DataFrame(clicks, [5]).to_parquet(tmp_path / "interactions.parquet")
    (tmp_path / "csv").mkdir()
    for place in (tmp_path, tmp_path / "csv"):
        (place / "shop.yml").write_text("requests: {scale: [1, 3]}")
    clean = folder(
        tmp_path / "csv",
        items="styles,available,item_id\na|b,yes,12345678901234\n,no,7",
        requests="request,item_id,grade\nx,12345678901234,2.5\ny,,",
        interactions="user_id,item_id,timestamp\nNA,7,2024-03-02",
    )
    for name, table in read_folder(tmp_path).tables.items():
        pd.testing.assert_frame_equal(table, clean[name], check_like=True)
    with pytest.raises(StyleRecError, match=r"both Items\.parquet and items\.csv"):
        folder(tmp_path)


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2025, 1, 1))), st.sampled_from(SPELLINGS)
)
def test_any_time_comes_back_in_any_spelling(times, spelling):
    times = [t.replace(microsecond=0) for t in [*times, datetime(2024, 3, 31)]]
    texts = pd.Series([t.strftime(spelling) for t in times], dtype=str)
    assert as_times(texts, Source(Path("any"))).tolist() == times


text = (
    st.text(st.sampled_from('ab0 ,;"\n\t|é=NA'), min_size=1)
    .map(str.strip)
    .filter(lambda t: t not in ("", "NaN"))
)


@given(titles=st.dictionaries(text, text, min_size=1, max_size=5))
def test_any_text_comes_back_as_written(tmp_path_factory, titles):
    items = pd.DataFrame(list(titles.items()), columns=["item_id", "title"])
    write_folder(Shop("any", {"items": items}), path := tmp_path_factory.mktemp("shop"))
    assert read_folder(path).titles().to_dict() == titles


def test_the_boutique_survives_a_folder(tmp_path, boutique):
    write_folder(boutique.shop, tmp_path / "my shop, 2=b")
    (again,) = load_all(str(tmp_path / "my shop, 2=b"))
    for name, table in boutique.shop.tables.items():
        table = table.drop_duplicates(ignore_index=True)
        pd.testing.assert_frame_equal(again[name][table.columns], table, check_dtype=False)
    assert np.array_equal(again.picture("d007"), boutique.shop.picture("d007"))
    with pytest.raises(StyleRecError, match="already holds"):
        write_folder(boutique.shop, tmp_path / "my shop, 2=b")


def test_the_example_folder_has_every_table(root):
    shop = read_folder(root / "data" / "example-shop")
    assert set(shop.tables) == {"items", "interactions", "ratings", "requests", "baskets", "carts"}
    assert shop.about == Shop.about and all(shop.picture(item).size for item in shop.item_ids)


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(StyleRecError, match="Did you mean goodbooks"):
        load("godbooks")
