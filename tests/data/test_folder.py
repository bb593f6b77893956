import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stylerec.data import Shop, load, load_all, read_folder, write_folder
from stylerec.errors import StyleRecError

ITEMS = 'item_id,title\n007,"Café dress, red"\n7,Naïve top\nNA,£5 socks\n'
CLICKS = "user_id,item_id,timestamp,rating\nann,007,2024-03-02,4.5\nbo,NA,2024-03-31,3\n"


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
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    assert folder(tmp_path, items=saved)["items"].to_dict("list") == {
        "item_id": ["007", "7", "NA"],
        "title": ["Café dress, red", "Naïve top", "£5 socks"],
    }


@pytest.mark.parametrize("dates", [("02/03/2024", "31/03/2024"), ("3/2/2024", "3/31/2024")])
def test_other_spellings_of_dates_and_numbers(tmp_path, dates):
    saved = "user_id;item_id;timestamp;rating\nann;007;{};4,5\nbo;NA;{};3\n".format(*dates)
    clean = folder(tmp_path, interactions=CLICKS)["interactions"]
    pd.testing.assert_frame_equal(folder(tmp_path, interactions=saved)["interactions"], clean)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"items": "sku,title\n1,a"}, "items.csv has no header row that names item_id"),
        ({"items": "item_id\n1\n\n1"}, "items.csv, row 4, column item_id: '1' is listed twice"),
        ({"items": "item_id,title\n1,red, long"}, "double quotes"),
        ({"items": "item_id,title,Title\n1,a,b"}, "two columns named title"),
        ({"items": "item_id,available\n1,maybe"}, "'maybe' is not true"),
        ({"baskets": "basket_id,item_id\nb,7\n,7"}, "row 3, column basket_id"),
        ({"baskets": "basket_id,item_id,split\nb,7,dev"}, "'dev' is not train"),
        ({"ratings": "item_id,boho\n7,0"}, "must be 1 or more"),
        ({"votes": "item_id;boho\n7;1,234"}, "ambiguous"),
        ({"interactions": CLICKS.replace("4.5", "good")}, "'good' is not a number"),
        ({"interactions": CLICKS.replace("2024-03-31", "soon")}, "row 3, column timestamp"),
        ({"interactions": "user_id,item_id,timestamp\na,7,01/02/2024"}, "day or month first"),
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


text = st.text(st.sampled_from('ab0 ,;"\n\t|é=NA'), min_size=1).map(str.strip).filter(bool)


@given(titles=st.dictionaries(text, text, min_size=1, max_size=5))
def test_any_text_comes_back_as_written(tmp_path_factory, titles):
    items = pd.DataFrame(list(titles.items()), columns=["item_id", "title"])
    write_folder(Shop("any", {"items": items}), path := tmp_path_factory.mktemp("shop"))
    assert read_folder(path).titles().to_dict() == titles


def test_the_boutique_survives_a_folder(tmp_path, boutique):
    write_folder(boutique.shop, tmp_path / "my shop, 2=b")
    (again,) = load_all(str(tmp_path / "my shop, 2=b"))
    for name, table in boutique.shop.tables.items():
        pd.testing.assert_frame_equal(again[name][table.columns], table, check_dtype=False)
    assert np.array_equal(again.picture("d007"), boutique.shop.picture("d007"))
    with pytest.raises(StyleRecError, match="not empty"):
        write_folder(boutique.shop, tmp_path / "my shop, 2=b")


def test_pictures_load_as_a_person_sees_them(tmp_path):
    Image.new("RGBA", (2, 2), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    (exif := Image.Exif())[0x0112] = 6
    Image.new("L", (4, 2)).save(tmp_path / "turned.jpg", exif=exif)
    shop = folder(tmp_path, items="item_id,image\na,clear.png\nb,turned.jpg\nc,lost.png")
    assert shop.picture("a").getpixel((0, 0)) == (255, 255, 255)
    assert shop.picture("b").size == (2, 4)
    with pytest.raises(StyleRecError, match="item 'c'"):
        shop.picture("c")


def test_the_example_folder_has_every_table(root):
    shop = read_folder(root / "data" / "example-shop")
    assert set(shop.tables) == {"items", "interactions", "ratings", "requests", "baskets", "carts"}
    assert shop.about == Shop.about and all(shop.picture(item).size for item in shop.item_ids)


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(StyleRecError, match="Did you mean goodbooks"):
        load("godbooks")
