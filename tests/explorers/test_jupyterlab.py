"""A notebook in JupyterLab itself, on a server of the test's own."""

import json
import os
import shutil
import subprocess
import sys
import time

import jupytext
import pytest

from stylerec.files import PACKAGE

NOTEBOOK = """
# %% [markdown]
# See [the primer](../book/appendix/maths.md).

# %%
data: str = "my-shop"
device: str = "cpu"
output_dir: str = "outputs/trial"

# %%
import sys, time
import pandas as pd
from tqdm import tqdm
from stylerec.book import chapter, explorers

chapter.start(globals())
print("found", data)
for _ in tqdm(range(3), leave=False, mininterval=0):
    time.sleep(0.05)
explorers.vectors(pd.DataFrame([[2, 0], [1.5, 0.5]], ["socks", "hat"]))

# %%
print("a warning", file=sys.stderr)
"""


@pytest.fixture
def lab(tmp_path, root):
    """The address of a notebook, in a book that has a shop's folder."""
    book, home = tmp_path / "book", tmp_path / "home"
    for folder in (book / "notebooks", book / "my-shop", home / "settings"):
        folder.mkdir(parents=True)
    shutil.copytree(root / "book" / "appendix", book / "book" / "appendix")
    notebook = jupytext.reads(NOTEBOOK, "py:percent")
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    jupytext.write(notebook, book / "notebooks" / "trial.ipynb")
    shutil.copy(PACKAGE / "book" / "jupyterlab.json", home / "settings" / "overrides.json")
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--expose-app-in-browser", f"--LabApp.app_settings_dir={home}/settings"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    with subprocess.Popen(command, cwd=book, env=os.environ | folders) as server:
        try:
            while not list(home.glob("jpserver-*.html")):  # written after the .json
                assert server.poll() is None
                time.sleep(0.1)
            about = json.loads(next(home.glob("jpserver-*.json")).read_bytes())
            yield f"{about['url']}lab/tree/notebooks/trial.ipynb?token={about['token']}"
        finally:
            server.terminate()


def test_folders_bars_explorers_and_links_all_work(browser, lab):
    page = browser.open(lab)
    session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
    page.wait(f"{session}?.session?.kernel?.status == 'idle'")
    page.run("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
    page.wait("document.querySelector('[data-mime-type$=stderr]')")
    assert page.texts("[data-mime-type$=stderr]") == ["a warning\n"]
    assert page.texts("[data-mime-type$=stdout]") == [f"found ..{os.sep}my-shop\n"]

    assert page.texts(".explorer td")[0] == "1.00"
    page.run("document.querySelectorAll('.explorer circle')[1].focus()")
    page.press(*["ArrowUp"] * 5)
    assert page.texts(".explorer td")[0] == "2.00"

    page.run("document.querySelector('.jp-MarkdownOutput a').click()")
    page.wait("document.querySelector('.jp-MarkdownViewer h1')", 30)
    assert page.texts(".jp-MarkdownViewer h1")[0].startswith("The maths that you need")
