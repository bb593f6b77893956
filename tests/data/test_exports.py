"""Files as shops export them, and the shop.yml that says what they mean."""

import bz2
import csv
import gzip
import io
import lzma
import uuid
import zipfile
from compression import zstd
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from stylerec.book.runner.cli import main
from stylerec.data import load, read_folder, write_folder
from stylerec.errors import StyleRecError
from stylerec.whisper.pairs import answered

ORDERS = """Order no,Customer,SKU,Product name,Paid at,Status
1,ann,007,Red dress,13/03/2024,paid
1,ann,8,Hat,13/03/2024,paid
2,bo,007,"Red dress, damaged",14/03/2024,paid
2,bo,8,,14/03/2024,Refunded
3,cy,007,Red dress,15/03/2024,paid
"""
MAPPING = """
items:        {file: orders.csv.gz, item_id: SKU, title: Product name}
interactions: {file: orders.csv.gz, user_id: Customer, item_id: SKU, timestamp: Paid at}
baskets:      {file: orders.csv.gz, basket_id: Order no, item_id: SKU}
"""
ITEMS = "item_id,title\na,Dress\nb,Hat\n"
CLICKS = "user_id,item_id,{}\nu,a,{}\nu,b,{}\n".format


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def follow_advice(folder):
    """Paste in the lines that a refusal shows, and return its message."""
    with pytest.raises(StyleRecError) as refusal:
        read_folder(folder)
    path = folder / "shop.yml"
    lines = path.read_text().split("\n") if path.exists() else []
    lines += [line.strip() for line in str(refusal.value).splitlines() if line.startswith("    ")]
    path.write_text("\n".join({line.partition(":")[0]: line for line in lines}.values()))
    return str(refusal.value)


def workbook(path, sheets):
    """The least that is an .xlsx file, with numbers stored as numbers."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    related = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'

    def cell(value):
        text = f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return text if isinstance(value, str) else f"<c><v>{value}</v></c>"

    with zipfile.ZipFile(path, "w") as archive:
        names = sheet_links = ""
        for n, (name, rows) in enumerate(sheets.items(), start=1):
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            sheet = f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>"
            archive.writestr(f"xl/worksheets/{n}.xml", sheet)
            names += f'<sheet name="{name}" sheetId="{n}" r:id="s{n}"/>'
            target = f'Target="worksheets/{n}.xml"'
            sheet_links += f'<Relationship Id="s{n}" Type="{related}/worksheet" {target}/>'
        book = f'<workbook {main} xmlns:r="{related}"><sheets>{names}</sheets></workbook>'
        archive.writestr("xl/workbook.xml", book)
        archive.writestr("xl/_rels/workbook.xml.rels", f"{links}{sheet_links}</Relationships>")
        top = f'<Relationship Id="b" Type="{related}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"{links}{top}</Relationships>")


def zipped(content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("inside.csv", content)
    return stream.getvalue()


PACKERS = {".csv": bytes, ".txt": bytes, ".csv.gz": gzip.compress, ".csv.bz2": bz2.compress}
PACKERS |= {".tsv.xz": lzma.compress, ".csv.zst": zstd.compress, ".zip": zipped}


def test_one_raw_export_feeds_three_tables(tmp_path):
    write(tmp_path, {"orders.csv.gz": gzip.compress(ORDERS.encode()), "shop.yml": MAPPING})
    assert "orders.csv.gz, row 5, column status: 'Refunded'" in follow_advice(tmp_path)
    shop = read_folder(tmp_path)
    assert shop.titles().to_dict() == {"007": "Red dress", "8": "Hat"}
    assert shop["interactions"]["timestamp"].dt.day.tolist() == [13, 13, 14, 15]
    assert shop["baskets"].groupby("basket_id")["item_id"].agg(" ".join).tolist() == [
        "007 8",
        "007",
        "007",
    ]
    assert shop.disliked.to_numpy().tolist() == [["bo", "8"]]


def test_check_lists_an_unmapped_exports_columns_with_a_file_that_works(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["check", str(write(tmp_path, {"orders.csv": "Sales, March\n" + ORDERS}))])
    assert "Order no, Customer, SKU, Product name, Paid at, Status" in capsys.readouterr().out
    follow_advice(tmp_path), follow_advice(tmp_path)  # the columns, and then the refunds
    assert [len(table) for table in read_folder(tmp_path).tables.values()] == [2, 4, 4]


@pytest.mark.parametrize(
    ("files", "cause", "table", "column", "value"),
    [
        (
            {"interactions.csv": CLICKS("timestamp", "01/02/2024", "03/02/2024")},
            "row 2, column timestamp",
            *("interactions", "timestamp", [datetime(2024, 2, 1), datetime(2024, 2, 3)]),
        ),
        (
            {"interactions.csv": CLICKS("timestamp", "2024-02-01", "2142-03-01")},
            "row 3, column timestamp: '2142-03-01' is too late",
            *("interactions", "item_id", ["a"]),
        ),
        (
            {"interactions.csv": CLICKS("event,State", "purchase,done", "purchase,wc-refunded")},
            "row 3, column state: 'wc-refunded' looks like the mark of a return",
            *("interactions", "item_id", ["a"]),
        ),
        (
            {"interactions.csv": CLICKS("Cancelled at", "", "2024-01-01")},
            "row 3, column cancelled_at",
            *("interactions", "item_id", ["a"]),
        ),
        (
            {"interactions.csv": "user_id,item_id\nu,a\n" + "0,b\n" * 30},
            "row 3, column user_id: '0' has far more rows",
            *("interactions", "item_id", ["a"]),
        ),
        (
            {"interactions.csv": CLICKS("Stars", "5", "1")},
            "row 3, column stars",
            *("interactions", "item_id", ["a"]),
        ),
        (
            {"interactions.csv": CLICKS("rating", "5", "0")},
            "row 3, column rating",
            *("interactions", "item_id", ["a", "b"]),
        ),
        (
            {"ratings.csv": "item_id,boho,edgy,Price (EUR)\na,1,8,7"},
            "row 2, column price_(eur)",
            *("ratings", "edgy", [8]),
        ),
        (
            {"interactions.csv": CLICKS("timestamp", "45366", "45366")},
            "row 2, column timestamp",
            *("interactions", "timestamp", [datetime(2024, 3, 15)] * 2),
        ),
        (
            {"interactions.csv": CLICKS("status", "paid", "returned")},
            "row 3, column status",
            *("interactions", "item_id", ["a"]),
        ),
        (
            {"interactions.csv": CLICKS("Qty", "2", "-1")},
            "row 3, column qty: '-1' looks like the mark",
            *("interactions", "item_id", ["a"]),
        ),
        (
            {"baskets.csv": "basket_id,item_id\n1,a\n,b"},
            "row 3, column basket_id",
            *("baskets", "item_id", ["a"]),
        ),
        (
            {"items.csv": "item_id,title,styles\na,X,boho\na,Y,edgy\na,Y,"},
            "row 3, column item_id: 'a' is listed twice",
            *("items", "styles", ["boho|edgy"]),
        ),
        (
            {"items.csv": 'item_id,styles\na,"boho, edgy"'},
            "row 2, column styles",
            *("items", "styles", ["boho|edgy"]),
        ),
        (
            {"items.csv": 'item_id\ttitle\na\t"Best" dress'},
            "row 2: a double quote",
            *("items", "title", ['"Best" dress']),
        ),
        (
            {"items.csv": "item_id,available\na,0\nb,0"},
            "row 2, column available",
            *("items", "item_id", ["a", "b"]),
        ),
        (
            {"ratings.csv": "item_id,boho,edgy,prix\na,1,8,49\nb,7,2,120"},
            "row 2, column prix",
            *("ratings", "edgy", [8, 2]),
        ),
        (
            {"votes.csv": "item_id,boho,edgy,all\na,1,8,9\nb,7,1,8\nb,0,2,2"},
            "row 2, column all",
            *("votes", "edgy", [8, 1, 2]),
        ),
        (
            {"items.tsv": "item_id\nz"},
            "both items.csv and items.tsv",
            "items",
            "item_id",
            ["a", "b"],
        ),
    ],
)
def test_the_line_that_a_refusal_shows_settles_it(tmp_path, files, cause, table, column, value):
    assert cause in follow_advice(write(tmp_path, {"items.csv": ITEMS} | files))
    assert read_folder(tmp_path)[table][column].tolist() == value


@pytest.mark.parametrize(
    ("stated", "dates"),
    [
        ("'%y/%m/%d'", ("24/03/15", "24/04/02")),
        ("'%d.%m.%Y %Hh%M'", ("15.03.2024 00h00", "02.04.2024 00h00")),
        ("spreadsheet", ("45366", "45384")),
    ],
)
def test_a_stated_date_format_is_followed(tmp_path, stated, dates):
    files = {"items.csv": ITEMS, "interactions.csv": CLICKS("timestamp", *dates)}
    write(tmp_path, files | {"shop.yml": f"interactions: {{date_format: {stated}}}"})
    times = read_folder(tmp_path)["interactions"]["timestamp"]
    assert times.tolist() == [datetime(2024, 3, 15), datetime(2024, 4, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item: {}", "line 1: There is no table named 'item'. Did you mean items"),
        ("items: {titel: Name}", "Did you mean title"),
        ("items: {}\nitems: {title: x}", "line 2: items is there twice"),
        ("items: orders.csv", "line 1: write a table's line like"),
        ("items: {title: [a, b]}", "title takes one value"),
        ("items: {file: gone.csv}", "gone.csv, which is missing"),
        ("items: {text: Blurb}", "no header row that names Blurb. Its columns are: item_id, title"),
        ("items: {encoding: klingon}", "cannot be read as klingon"),
        ("baskets: {item_id: SKU}", "has no baskets.csv"),
        ("items: {", "not valid YAML"),
    ],
)
def test_a_mistake_in_shop_yml_is_named(tmp_path, text, message):
    with pytest.raises(StyleRecError, match=message):
        read_folder(write(tmp_path, {"items.csv": ITEMS, "shop.yml": text}))


@pytest.mark.parametrize(
    "cell", ["boho, edgy", "['boho', 'edgy']", "{boho,edgy}", "boho/edgy", "boho、edgy"]
)
def test_styles_are_split_and_spelt_one_way(tmp_path, cell):
    write(tmp_path, {"items.csv": f'item_id,styles\na,"{cell}"\nb,Boho\nc,boho\nd,NULL'})
    styles = read_folder(tmp_path).styles()
    assert styles.to_dict("list") == {"boho": [1, 1, 1, 0], "edgy": [1, 0, 0, 0]}


def test_an_orders_first_line_speaks_for_all_its_lines(tmp_path):
    lines = ["Name,Email,Financial Status,Created at,Lineitem sku", "#1,x,paid,2024-03-01,a"]
    lines += ["#1,x,,,b", "#2,y,refunded,2024-03-02,a", "#2,y,,,c"]
    write(tmp_path, {"orders.csv": "\n".join(lines)})
    follow_advice(tmp_path), follow_advice(tmp_path)
    shop = read_folder(tmp_path)
    assert shop["interactions"].astype(str).agg(" ".join, axis=1).tolist() == [
        "x a 2024-03-01",
        "x b 2024-03-01",
    ]
    assert shop.disliked["item_id"].tolist() == ["a", "c"] and len(shop["baskets"]) == 2


@pytest.mark.parametrize(
    ("column", "values", "stated"),
    [
        ("event", ("keep", "swipe"), "like: [keep], undo: [swipe]"),
        ("rating", (6, 5), "scale: [1, 10]"),
    ],
)
def test_a_shops_own_events_and_scale_must_be_stated(tmp_path, column, values, stated):
    write(tmp_path, {"items.csv": ITEMS, "interactions.csv": CLICKS(column, *values)})
    with pytest.raises(StyleRecError, match=f"row 2, column {column}"):
        read_folder(tmp_path)
    shop = read_folder(write(tmp_path, {"shop.yml": f"interactions: {{{stated}}}"}))
    assert [*shop["interactions"]["item_id"], *shop.disliked["item_id"]] == ["a", "b"]


def test_a_price_is_no_persona_and_a_stated_scale_starts_at_one(tmp_path):
    files = {"items.csv": ITEMS, "ratings.csv": "item_id,boho,Price,edgy\na,0,5,4"}
    shop = read_folder(write(tmp_path, files | {"shop.yml": "ratings: {scale: [0, 4]}"}))
    assert shop["ratings"].to_dict("list") == {"item_id": ["a"], "boho": [1], "edgy": [5]}


def test_grades_go_by_their_scale_and_an_empty_one_is_not_right(tmp_path):
    def right(*grades):
        rows = "".join(f"r{n},a,{grade}\n" for n, grade in enumerate(grades))
        write(tmp_path, {"items.csv": ITEMS, "requests.csv": "request,item_id,grade\n" + rows})
        return answered(read_folder(tmp_path))["grade"].tolist()

    assert right(1, 1, 2, 3, 3, "") == [3, 3]
    for unclear in ([1, 1, 3, 3, 30], [1, 1, 3, 3, 4], [4, 4, 5, 5]):
        with pytest.raises(StyleRecError, match=r"requests: \{scale"):
            right(*unclear)
    write(tmp_path, {"shop.yml": "requests: {scale: [1, 5]}"})
    assert right(4, 4, 5, 5) == [4, 4, 5, 5]
    write_folder(read_folder(tmp_path), tmp_path / "copy")
    assert read_folder(tmp_path / "copy").scale("grade") == (1, 5)


def test_a_workbook_is_read_and_other_tables_are_named(tmp_path):
    rows = [["Catalogue"], ["Item ID", "title"], [7012345678901, "Hat"], ["007", 1.5]]
    workbook(tmp_path / "items.xlsx", {"notes": [["hello"]], "stock": rows})
    shop = read_folder(write(tmp_path, {"carts (1).csv": "", "~$items.xlsx": ""}))
    assert shop.titles().to_dict() == {"7012345678901": "Hat", "007": "1.5"}
    assert "were not read: carts (1).csv. " in shop.about
    workbook(tmp_path / "items.xlsx", {"old": rows[:3], "new": rows})
    assert "two sheets" in follow_advice(tmp_path) and len(read_folder(tmp_path).item_ids) == 1
    workbook(tmp_path / "items.xlsx", {"old": [["item_id"], [12345678901234567]]})
    with pytest.raises(StyleRecError, match="rounded"):
        read_folder(tmp_path)


def test_parquet_may_hold_uuids_and_bytes(tmp_path):
    one = uuid.UUID(int=7)
    columns = {"item_id": pa.array([one.bytes], pa.uuid()), "title": [b"Hat"]}
    columns |= {"other": pa.array([one.bytes], pa.uuid()), "raw": [b"\xff"]}
    columns |= {"hash": pa.array([b"\xff\xfe"], pa.binary(2)), "wait": [pd.Timedelta(1)]}
    parquet.write_table(pa.table(columns | {"styles": [["x", None]]}), tmp_path / "items.parquet")
    clicks = {"user_id": [Decimal("7.000")], "item_id": [str(one)], "rating": [float("nan")]}
    parquet.write_table(pa.table(clicks), tmp_path / "interactions.parquet")
    assert list(read_folder(tmp_path).users) == ["7"] and list(read_folder(tmp_path).styles()) == [
        "x"
    ]
    assert read_folder(tmp_path).titles().to_dict() == {str(one): "Hat"}


def test_a_shops_folder_wins_over_a_data_set_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "boutique").mkdir()
    assert load("boutique").simulated
    write(tmp_path / "boutique", {"items.csv": ITEMS})
    assert list(load("boutique").item_ids) == ["a", "b"]
    with pytest.raises(SystemExit, match="Rename the folder"):
        main(["run", "0", "--preset", "demo"])


DAYS = (
    "%Y-%m-%d %Y/%m/%d %d/%m/%Y %m/%d/%Y %d.%m.%y %m/%d/%y %y/%m/%d %d-%b-%y %a_%d/%m/%Y %B_%d,_%Y"
)
FORMS = [day + clock for day in DAYS.split() for clock in ("_%H:%M", "_%I:%M:%S_%p")]
name = (
    st.text('ab07 ,;"\n\t|é红=NA', min_size=1, max_size=6)
    .map(str.strip)
    .filter(lambda t: t not in ("", "NaN"))
)
minute = st.datetimes(datetime(2023, 1, 1), datetime(2023, 12, 31)).map(
    lambda time: time.replace(second=0, microsecond=0)
)


@settings(max_examples=100)
@given(st.lists(st.tuples(name, minute), min_size=1, max_size=6, unique=True), st.data())
def test_any_spelling_gives_the_clean_table_or_a_refusal(tmp_path_factory, rows, data):
    def any_of(*choices):
        return data.draw(st.sampled_from(choices))

    form = any_of(*FORMS, "%Y%m%d%H%M").replace("_", " ")
    order = data.draw(st.permutations(range(4)))
    header = [any_of("user_id", " User ID", "USER\nID"), "timestamp", "item_id", "notes"]
    records = [header, *([user, time.strftime(form), "a", 'a "b", c'] for user, time in rows)]
    quoting, ending = any_of(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), any_of("\n", "\r\n", "\r")
    writer = csv.writer(
        text := io.StringIO(), delimiter=any_of(*",;\t|"), quoting=quoting, lineterminator=ending
    )
    writer.writerows(any_of([], [["Orders"], []], [["Orders,\nby day", "2023"]]))
    for record in records:
        writer.writerow([record[n] for n in order] + any_of([], [], [""]))
        writer.writerows(any_of([], [], [[]], [["", ""]]))
    suffix = any_of(*PACKERS)
    content = PACKERS[suffix](text.getvalue().encode(any_of("utf-8", "utf-8-sig", "utf-16")))
    if suffix not in (".csv", ".txt"):
        content = content[: any_of(None, None, None, None, -6)]
    folder = write(
        tmp_path_factory.mktemp("a"), {"items.csv": ITEMS, f"interactions{suffix}": content}
    )
    try:
        table = read_folder(folder)["interactions"]
    except StyleRecError as error:
        event("refused")
        assert any(
            cause in str(error)
            for cause in ("may be 20", "cut short", "more cells", "several rows")
        )
    else:
        assert list(zip(table["user_id"], table["timestamp"], strict=True)) == rows


@settings(max_examples=100)
@given(
    st.sampled_from(["items", "interactions", "ratings"]),
    st.text('a71 ,;"\n\x00-/:.%{E+', max_size=30),
)
def test_no_damage_gives_a_traceback(tmp_path_factory, table, junk):
    headers = {
        "items": "item_id,styles",
        "interactions": "timestamp,user_id,item_id",
        "ratings": "item_id,x",
    }
    files = {
        "items.csv": ITEMS,
        f"{table}.csv": f"{headers[table]}\n{junk},u,a"[: -4 if table != "interactions" else None],
    }
    try:
        assert len(read_folder(write(tmp_path_factory.mktemp("a"), files))[table])
    except StyleRecError as error:
        assert f"{table}.csv" in str(error)
