import shutil

import pytest

from stylerec.book.runner.cli import main
from stylerec.data import load_all
from stylerec.errors import StyleRecError


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    main(["sample", str(folder := tmp_path_factory.mktemp("shops") / "my shop=1")])
    return folder


def test_the_sample_can_run_every_chapter_and_is_never_overwritten(sample, capsys):
    main(["check", str(sample)])
    assert capsys.readouterr().out.count(": can run") == 8
    with pytest.raises(SystemExit, match="already holds"):
        main(["sample", str(sample)])


def test_a_fault_stops_only_the_chapters_that_read_it(sample, tmp_path, capsys):
    shutil.copytree(sample, folder := tmp_path / "shop")
    (folder / "baskets.csv").write_text("basket_id,item_id\nb1,d001\n,d002")
    (folder / "requests.csv").unlink()
    with pytest.raises(SystemExit, match="faults: baskets"):
        main(["check", str(folder)])
    report = capsys.readouterr().out
    with pytest.raises(StyleRecError, match="row 3, column basket_id") as in_notebook:
        load_all(str(folder), ["baskets"])
    assert str(in_notebook.value) in report and "shop has no requests.csv" in report
    assert [line[:2] for line in report.splitlines() if ": cannot run" in line] == [
        "05",
        "06",
        "07",
    ]


def test_a_folder_that_is_too_small_is_told_so(root, capsys):
    main(["check", str(root / "data" / "example-shop")])
    assert "06_dpp: cannot run. Too little data" in capsys.readouterr().out
