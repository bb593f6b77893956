"""Reads the library's own source without importing it, to fingerprint code."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from stylerec.files import PACKAGE

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def read_package(package: Path = PACKAGE) -> dict[str, bytes]:
    """The source of each module, by its dotted name."""
    files = {p.relative_to(package.parent).with_suffix("").parts: p for p in package.rglob("*.py")}
    return {".".join(k).removesuffix(".__init__"): file.read_bytes() for k, file in files.items()}


def code_digest(code: str, sources: Mapping[str, bytes]) -> str:
    """A digest of `code`, and of every definition in the modules of `sources` that it can reach.

    Comments, docstrings, layout, unused definitions and the Python version do not count.
    """
    tree = ast.parse(code)
    reach = _Reach(sources)
    reach.follow(tree.body, _imports(ast.walk(tree)), module="")
    text = json.dumps([_canonical(tree), sorted(reach.found.items())])
    return hashlib.sha256(text.encode()).hexdigest()


class _Reach:
    """Collects the top-level statements of a package that some dotted names lead to."""

    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self.sources = sources
        self.found: dict[str, object] = {}
        self.modules: dict[str, list[ast.stmt]] = {}

    def follow(self, statements: list[ast.stmt], imports: dict[str, str], module: str) -> None:
        for statement in statements:
            visible = imports | _imports(ast.walk(statement))
            for name in _names(statement):
                head, dot, rest = name.partition(".")
                if head in visible:
                    self.visit(visible[head] + dot + rest)
                    self.found[f"{module} imports {head}"] = visible[head]
                elif module and any(head in _binds(s) for s in self.modules[module]):
                    self.visit(f"{module}.{head}")

    def visit(self, dotted: str) -> None:
        module, *rest = dotted.split(".")
        if module not in self.sources:
            return
        while rest and f"{module}.{rest[0]}" in self.sources:
            module += "." + rest.pop(0)
        key = f"{module}:{rest[0] if rest else '*'}"
        if key in self.found:
            return
        if module not in self.modules:
            self.modules[module] = _statements(self.sources[module])
        imports = _imports(self.modules[module])
        body = [s for s in self.modules[module] if not isinstance(s, ast.Import | ast.ImportFrom)]
        # A statement that binds no name runs for its effect, so it always counts.
        wanted = [s for s in body if not rest or rest[0] in _binds(s) or not _binds(s)]
        self.found[key] = _canonical(wanted)
        self.follow(wanted, imports, module)
        for name, target in imports.items():
            if not rest or rest[0] == name:
                self.found[f"{module} imports {name}"] = target
                self.visit(target)


@lru_cache(maxsize=500)
def _statements(source: bytes) -> list[ast.stmt]:
    return ast.parse(source).body


def _imports(nodes: Iterable[ast.AST]) -> dict[str, str]:
    """What each imported name stands for."""
    found: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            found |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        elif isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                found[alias.asname or top] = alias.name if alias.asname else top
    return found


@lru_cache(maxsize=10_000)
def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    names = (n for n in ast.walk(statement) if isinstance(n, ast.Name))
    return {n.id for n in names if isinstance(n.ctx, ast.Store)}


def _names(node: ast.AST) -> Iterator[str]:
    """Every name under `node`, with the attributes that follow it: `page.say`, not `page`."""
    inner, attributes = node, ""
    while isinstance(inner, ast.Attribute):
        attributes = f".{inner.attr}{attributes}"
        inner = inner.value
    if isinstance(inner, ast.Name):
        yield inner.id + attributes
    else:
        for child in ast.iter_child_nodes(inner):
            yield from _names(child)


def _canonical(node: object) -> object:
    """A syntax tree as plain lists. `ast.dump` will not do: it changes with the Python version."""
    if isinstance(node, list):
        return [_canonical(n) for n in node if not _is_docstring(n)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        # A new field, such as 3.15's `is_lazy` on imports, is empty or 0 in code that ignores it.
        # `str` is the text of a template's hole as it was laid out.
        fields = [(k, _canonical(v)) for k, v in sorted(ast.iter_fields(node)) if k != "str"]
        return [type(node).__name__, [(k, v) for k, v in fields if v]]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
