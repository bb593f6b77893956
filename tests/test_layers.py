"""Imports go one way, and the library leaves its process as it found it."""

import ast
import subprocess
import sys

from stylerec.chapters.fingerprints import read_package

METHODS = {"recommenders", "personas", "scr", "whisper", "dpp", "storefront"}
BASE = {"errors", "files", "compute", "training", "pretrained", "words"}
LAYERS = [BASE, {"data"}, {"evaluation"}, METHODS, {"saving"}, {"chapters"}, {"book"}]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """Each module's part of the package, with every module that it imports."""
    for module, source in read_package().items():
        for node in ast.walk(ast.parse(source)) if "." in module else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    yield (
                        module,
                        f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split("."),
                    )


def test_no_module_imports_from_a_layer_above_it():
    assert {module.split(".")[1] for module in read_package() if "." in module} == set(LEVELS)
    ours = [(module, name[1]) for module, name in imports() if name[0] == "stylerec"]
    assert [(m, part) for m, part in ours if LEVELS[part] > LEVELS[m.split(".")[1]]] == []


def test_a_method_knows_nothing_of_files_or_pages():
    barred = [["stylerec", "files"], ["matplotlib"], ["seaborn"], ["IPython"], ["pickle"]]
    ours = [(m, name) for m, name in imports() if m.split(".")[1] in {*METHODS, "evaluation"}]
    assert [(m, name) for m, name in ours if name[:1] in barred or name[:2] in barred] == []


SCRIPT = """
import csv, ctypes, warnings, numpy, pooch, torch
from PIL import Image
from threadpoolctl import threadpool_info
from transformers.utils import logging
import gensim.models, sklearn.linear_model, scipy.optimize

def state():
    return [
        Image.MAX_IMAGE_PIXELS, csv.field_size_limit(), logging.is_progress_bar_enabled(),
        logging.get_verbosity(), pooch.get_logger().level, torch.random.get_rng_state().tolist(),
        torch.backends.mkldnn.matmul.fp32_precision, [f for f in warnings.filters if "IProg" in str(f)],
        max(pool["num_threads"] for pool in threadpool_info()),
    ]

before = state()
ctypes.CDLL.mallopt = property(lambda _: 1 / 0)
from stylerec.chapters.lists import everyone
from stylerec.data import read_folder
from stylerec.recommenders.factors import IALS
from stylerec.scr.model import SCR
from stylerec.whisper.encoder import embed

clicks = everyone(read_folder("data/example-shop"))
IALS(2).fit(clicks).recommend(["u000"]), SCR(hidden=4, latent=2, epochs=1).fit(clicks)
embed(["red hat"], "tests/saved/format-1-networks/bert")
assert state() == before
"""


def test_importing_and_fitting_leave_the_process_as_it_was(root):
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=root, check=True)
