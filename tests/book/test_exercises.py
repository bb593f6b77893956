"""Every exercise: its solution passes, its stub does not, and two likely mistakes are caught."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from stylerec.book.exercises import CASES, check, first_fault
from stylerec.book.runner.project import Project, has_tag
from stylerec.errors import StyleRecError

CELLS = [c for ch in Project(Path(__file__).parents[2]).chapters() for c in ch.notebook.cells]

# Each mistake is an edit to the page's own solution.
MISTAKES = {
    "ndcg_at_k": [("min(len(hidden), k)", "len(hidden)"), ("ranked[:k]", "ranked")],
    "paired_bootstrap": [("b[drawn]", "b[drawn[::-1]]"), ("[2.5, 97.5]", "[5, 95]")],
    "als_user_step": [("(counts > 0)", "counts"), ("1 + alpha * counts", "alpha * counts")],
    "ItemKNN": [
        ("np.fill_diagonal(similar, 0)", "pass"),
        ("histories @ self.similar", "histories @ self.similar.T"),
    ],
    "kl_loss": [
        ("torch.xlogy(targets, targets)", "targets * targets.log()"),
        ("logits.log_softmax(dim=1)", "logits.softmax(dim=1).log()"),
    ],
    "fit_temperature": [("logits / t", "logits * t"), ("geomspace(0.1,", "geomspace(1,")],
    "reparameterise": [
        ("(log_var / 2).exp()", "log_var.exp()"),
        (
            "mu + (log_var / 2).exp() * torch.randn_like(mu)",
            "torch.normal(mu, (log_var / 2).exp())",
        ),
    ],
    "gaussian_kl": [(".sum(dim=1)", ".sum()"), ("mu**2", "mu.detach() ** 2")],
    "ConditionalDecoder": [
        ("log_softmax(dim=1)", "log_softmax(dim=0)"),
        ("[latent, profile]", "[latent, torch.zeros_like(profile)]"),
        (".tanh()", ""),
    ],
    "inject": [
        ("encode(clicks, own)", "encode(clicks, wanted)"),
        ("[style] - own)", "[style])"),
        (
            "decode(encode(clicks, own), wanted)",
            "(1 - strength) * decode(z := encode(clicks, own), own)"
            " + strength * decode(z, np.eye(own.shape[1])[style])",
        ),
    ],
    "strength_for": [("return None", "return strengths[-1]"), ("[stretch]", "")],
    "masked_mean_pool": [("(vectors * real)", "vectors"), (".clamp(min=1)", "")],
    "info_nce": [(".masked_fill(is_copy, -torch.inf)", ""), ("/ temperature", "* temperature")],
    "next_item_probs": [
        ("** 2).sum(axis=1)", "** 2).sum(axis=1) ** 0.5"),
        ("heights / heights.sum()", "heights"),
    ],
    "sghmc_step": [("2 * friction", "friction"), ("+ size * gradient", "- size * gradient")],
    "greedy_dpp": [
        ("np.linalg.det(", "np.trace("),
        ("np.flatnonzero(allowed)", "range(len(L))"),
        ("[*chosen, i], [*chosen, i]", "[*chosen[-1:], i], [*chosen[-1:], i]"),
    ],
    "ab_interval": [
        ("new.var()", "new.var(ddof=0)"),
        ("[is_new_page, customers]", "[is_new_page, np.arange(len(values))]"),
    ],
}


def cell(name, tag):
    (found,) = [c.source for c in CELLS if has_tag(c, tag) and c.source.endswith(f"check({name})")]
    return found


def defined(name, source):
    """With none of the page's variables, but the earlier exercise that one solution calls."""
    names = {"np": np, "pd": pd, "torch": torch, "check": lambda work: None}
    exec(cell("kl_loss", "hide-cell"), names)
    exec(source, names)
    return names[name]


def test_every_stub_has_checks_and_mistakes():
    stubs = [re.search(r"check\((\w+)\)$", c.source)[1] for c in CELLS if has_tag(c, "exercise")]
    assert sorted(stubs) == sorted(CASES) == sorted(MISTAKES)


@pytest.mark.parametrize("name", CASES)
def test_the_solution_passes_and_the_stub_is_not_written_yet(name, capsys):
    solution, stub = cell(name, "hide-cell"), cell(name, "exercise")
    assert first_fault(defined(name, solution), name) == ""
    check(defined(name, stub))
    assert "not written yet" in capsys.readouterr().out

    def signatures(source):
        nodes = ast.walk(ast.parse(source))
        return [(n.name, ast.unparse(n.args)) for n in nodes if isinstance(n, ast.FunctionDef)]

    assert signatures(solution) == signatures(stub)


@pytest.mark.parametrize(
    ("name", "right", "wrong"), [(name, *edit) for name in MISTAKES for edit in MISTAKES[name]]
)
def test_a_likely_mistake_fails(name, right, wrong):
    solution = cell(name, "hide-cell")
    assert right in solution
    fault = first_fault(defined(name, solution.replace(right, wrong)), name)
    assert all(part in fault for part in ("Given:", "Expected:", "Got:"))


@pytest.mark.parametrize(
    ("work", "said"),
    [
        (lambda ranked, hidden, k: 0.495, "Expected: 0.5\nGot: 0.495"),
        (lambda ranked, hidden, k: np.array([0.5]), "Its shape is (1,), and should be ()"),
        (lambda ranked, hidden, k: None, "Is a `return` missing?"),
        (lambda ranked, hidden, k: "half", "That is a str"),
        (lambda ranked, hidden, k: 1 / (k - 4), "ZeroDivisionError"),
        (lambda ranked, hidden, k: ranked.clear() or 0.5, "it changed ranked"),
    ],
)
def test_a_report_says_what_differed(work, said):
    fault = first_fault(work, "ndcg_at_k")
    assert said in fault and "ranked = ['a', 'b', 'c', 'd']" in fault


def test_a_check_leaves_her_random_numbers_alone():
    before = torch.get_rng_state()
    first_fault(defined("reparameterise", cell("reparameterise", "hide-cell")), "reparameterise")
    assert torch.equal(before, torch.get_rng_state())


def test_a_right_bootstrap_passes_whatever_its_seed():
    solution = cell("paired_bootstrap", "hide-cell")
    for seed in range(40):
        work = defined("paired_bootstrap", solution.replace("rng(0)", f"rng({seed})"))
        assert first_fault(work, "paired_bootstrap") == ""


def test_a_misspelt_name_is_refused():
    def ndcg_at_K(ranked, hidden, k): ...

    with pytest.raises(StyleRecError, match="Did you mean ndcg_at_k"):
        check(ndcg_at_K)
