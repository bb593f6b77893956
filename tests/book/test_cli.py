import signal

import jupytext
import pytest

from stylerec.book.runner.cli import main


def run(line):
    main(line.split())


def refusal(line):
    with pytest.raises(SystemExit) as caught:
        run(line)
    return str(caught.value)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(book, old, new):
    script = book / "notebooks" / "01_tiny.py"
    assert old in script.read_text()
    script.write_text(script.read_text().replace(old, new))
    jupytext.write(jupytext.read(script), script.with_suffix(".ipynb"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p epoch 3", "Did you mean epochs?"),
        ("-p epochs many", "epochs must be a whole number, not 'many'"),
        ("-p epochs 2.5", "whole number"),
        ("-p epochs 0", "from 1 to 10,000"),
        ("-p epochs 100000", "from 1 to 10,000"),
        ("-p data boutiqe", "Did you mean boutique?"),
        ("-p output_dir here", "--out"),
        ("--preset dem", "Did you mean demo?"),
        ("01_tin", "Did you mean 01_tiny?"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(book, arguments, message):
    assert message in refusal(f"run {arguments}")
    assert not (book / "runs.log").exists() and not (book / "outputs").exists()


def test_a_run_shows_progress_and_leaves_the_book_alone(book, capsys):
    before = snapshot(book / "book")
    run("run 1 --preset demo -p mood 007 --out elsewhere")
    assert "[1/1] 01_tiny: cell" in capsys.readouterr().err
    page = (book / "elsewhere" / "01_tiny" / "01_tiny.ipynb").read_text()
    assert "epochs: 1" in page and 'mood = \\"007\\"' in page
    assert '"stderr"' not in page and str(book) not in page
    assert snapshot(book / "book") == before
    run("build --from elsewhere")
    assert "passes" in (book / "elsewhere/_build/html/appendix/parameters.html").read_text()
    assert snapshot(book / "book") == before


@pytest.mark.parametrize(
    ("mood", "cause"), [("broken", "AssertionError: it broke"), ("dead", "memory")]
)
def test_a_failure_names_the_cell_and_keeps_the_last_good_output(book, mood, cause):
    run("run --publish")
    before = snapshot(book / "book") | snapshot(book / "outputs")
    message = refusal(f"run --publish -p epochs 3 -p mood {mood}")
    assert 'code cell 3, under "Training"' in message and cause in message
    assert snapshot(book / "book") | snapshot(book / "outputs") == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_does_the_same(book, launch, how):
    run("run")
    before = snapshot(book / "outputs")
    with launch("run", "-p", "mood", "slow", "-p", "epochs", "3") as process:
        next(line for line in process.stdout if "waiting" in line)
        process.send_signal(how)
        rest = process.communicate(timeout=40)[0]
    assert process.returncode != 0 and "was interrupted in code cell 3" in rest
    assert "Traceback" not in rest and snapshot(book / "outputs") == before


def test_a_killed_run_and_two_at_once_leave_one_runs_files(book, launch):
    with launch("run", "-p", "mood", "slow", "-p", "epochs", "7") as killed:
        next(line for line in killed.stdout if "waiting" in line)
        both = [launch("run", "-p", "epochs", epochs) for epochs in "13"]
        killed.kill()
    assert [(process.communicate(), process.returncode)[1] for process in both] == [0, 0]
    results = book / "outputs" / "01_tiny"
    epochs = (results / "metrics.csv").read_text().split(",")[-3]
    assert epochs in "13" and f"epochs: {epochs}" in (results / "01_tiny.ipynb").read_text()


def test_only_code_and_parameters_make_a_chapter_stale(book):
    edit(book, "tiny", "small")
    assert "stale" in refusal("status")
    run("run --stale --publish")
    run("status")

    edit(book, "small", "short")
    edit(book, "# passes", "# rounds")
    assert "prose is out of date" in refusal("status")
    run("run --stale --publish")
    page = (book / "book" / "01_tiny.ipynb").read_text()
    assert "A short chapter" in page and "# rounds" in page and "epochs: 2" in page
    assert (book / "runs.log").read_text() == "ran "

    (book / "notebooks/presets/book.yml").write_text("all: {epochs: 3}")
    assert "stale" in refusal("status")
    (book / "notebooks/presets/book.yml").write_text("")
    run("status")
    edit(book, '"epochs:"', '"passes:"')
    assert "stale" in refusal("status")


def test_a_changed_file_of_a_folder_makes_a_chapter_stale(book):
    (book / "shop").mkdir()
    (book / "photos").mkdir()
    (book / "shop" / "images").symlink_to(book / "photos")
    (book / "shop" / "items.csv").write_text("item_id,image\n1,images/a.png\n2,../b.png")
    edit(book, '"boutique"', '"shop"')
    for file in ("photos/a.png", "b.png", "shop/shop.yml"):
        run("run --stale --publish")
        (book / "shop" / "video.mp4").write_text(file)
        run("status")
        (book / file).write_text("# changed")
        assert "stale" in refusal("status")


def test_a_pair_that_disagrees_is_reported(book):
    run("run --publish")
    with (book / "notebooks" / "01_tiny.py").open("a") as script:
        script.write("\n# %%\nprint(1)\n")
    assert ".py and .ipynb differ" in refusal("status")


def test_reproduce_fails_when_a_metric_leaves_its_interval(book, monkeypatch, capsys):
    monkeypatch.setenv("STYLEREC_RESULTS_CACHE", "restored after the test")
    run("run --publish")
    monkeypatch.setenv("DRIFT", "1")
    run("reproduce")
    assert "hit 2 1 3 3 True" in " ".join(capsys.readouterr().out.split())
    monkeypatch.setenv("DRIFT", "2")
    monkeypatch.setenv("VERDICT", "inconclusive")
    assert "published interval: 1. Verdicts that changed: 1" in refusal("reproduce")


def test_braces_in_the_folder_for_results_are_just_text(book):
    run("run --out out{a}")
    assert (book / "out{a}" / "01_tiny" / "metrics.csv").exists()


def test_a_warning_fails_the_build(book):
    run("run --publish")
    (book / "book" / "intro.md").write_text("# Tiny\n\n[a broken link](nowhere.md)")
    assert "nowhere.md" in refusal("build")


def test_new_copies_an_up_to_date_book_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "not in a book" in refusal("run --publish")
    run("new mine")
    assert "already holds something" in refusal("new mine")
    monkeypatch.chdir("mine")
    run("status")
    (tmp_path / "mine" / "book" / "06_dpp.ipynb").unlink()
    assert "06_dpp: stale" in refusal("status")
