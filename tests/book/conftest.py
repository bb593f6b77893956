import subprocess
import sys

import pytest

CHAPTER = """\
# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A tiny chapter

# %% tags=["parameters"]
data: str = "boutique"
output_dir: str = "unused"
epochs: int = 2  # passes
mood: str = "fine"

# %% [markdown]
# ## Training

# %%
import os, pathlib, sys, time
print("noise", file=sys.stderr)
row = f"d,m,,hit,{epochs + int(os.environ.get('DRIFT', 0))},1,3"
header = "dataset,model,setting,metric,value,low,high"
pathlib.Path(output_dir, "metrics.csv").write_text(f"{header}\\n{row}\\n")
pathlib.Path(output_dir, "verdicts.csv").write_text(
    f"dataset,claim,verdict\\nd,it helps,{os.environ.get('VERDICT', 'reproduced')}"
)
with open("runs.log", "a") as log:
    log.write("ran ")
print("epochs:", epochs)

# %%
assert mood != "broken", "it broke"
if mood == "slow":
    print("waiting", file=sys.stderr, flush=True)
    time.sleep(60)
if mood == "dead":
    os._exit(1)
"""


@pytest.fixture
def book(tmp_path, monkeypatch, root):
    """A book of one quick chapter, as the working folder."""
    files = {
        "notebooks/01_tiny.py": CHAPTER,
        "notebooks/presets/book.yml": "",
        "notebooks/presets/demo.yml": "01_tiny: {epochs: 1}",
        "book/_toc.yml": "format: jb-book\nroot: intro\n"
        "chapters: [{file: 01_tiny}, {file: appendix/parameters}]",
        "book/intro.md": "# Tiny",
        "book/appendix/parameters.md": "# Parameters\n",
        "_config.yml": "execute: {execute_notebooks: 'off'}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def launch():
    """Starts the real command in a process of its own."""
    command = [sys.executable, "-c", "from stylerec.book.runner.cli import main; main()"]
    return lambda *args: subprocess.Popen(
        [*command, *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
