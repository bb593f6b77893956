import pytest

from stylerec.chapters.fingerprints import code_digest, read_package

FILES = {
    "__init__.py": "",
    "maths/__init__.py": "from lib.maths.core import area",
    "maths/core.py": (
        '"""Shapes."""\nfrom math import pi\nSCALE = 2\n'
        "def square(x):\n    return x * x\n"
        'def area(r):\n    """A circle."""\n    return SCALE * pi * square(r)  # scaled\n'
        "def unused():\n    return 1\n"
    ),
}
USES = [
    "from lib.maths import area\narea(1)",
    "from lib.maths.core import area as f\nf(1)",
    "from lib.maths import core\ncore.area(1)",
    "import lib.maths.core\nlib.maths.core.area(1)",
    "def later():\n    from lib.maths import area\n    return area(1)",
]


def digest(tmp_path, code, old="", new=""):
    for name, text in FILES.items():
        (tmp_path / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lib" / name).write_text(text.replace(old, new))
    return code_digest(code, read_package(tmp_path / "lib"))


@pytest.mark.parametrize("code", USES)
@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("x * x", "x * x * x", True),
        ("SCALE = 2", "SCALE = 2.0", True),
        ("from math import pi", "from math import tau as pi", True),
        ("SCALE = 2", "SCALE = 2\nprint(1)", True),
        ("A circle.", "A disc.", False),
        ("# scaled", "# twice", False),
        ("x * x", "(\n        x*x\n    )", False),
        ("return 1", "return 2", False),
    ],
)
def test_only_reachable_code_counts(tmp_path, code, old, new, matters):
    assert (digest(tmp_path, code) != digest(tmp_path, code, old, new)) == matters


def test_a_module_passed_around_counts_whole(tmp_path):
    code = "from lib.maths import core\nprint(core)"
    assert digest(tmp_path, code) != digest(tmp_path, code, "return 1", "return 2")


SAMPLE = """
import os.path, sys as system
from math import pi
type Pair[T] = tuple[T, T]
class A:
    def f(self, x: int = 0):
        return f'{x:>{x}} and ' 'é' f'{x!r:.2f}', t'<b>{x + 1}</b>', {k: 1 for k in x}
"""


def test_the_digest_does_not_depend_on_the_python_version():
    """In 3.15 an import has a field that 3.14 lacks. The digest was taken in both."""
    assert code_digest(SAMPLE, {})[:16] == "4de24eace3cf8ecf"
    assert code_digest(SAMPLE.replace("x + 1", "x+1"), {}) == code_digest(SAMPLE, {})
    assert code_digest(SAMPLE.replace("= 0", "= 1"), {}) != code_digest(SAMPLE, {})
