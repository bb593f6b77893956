"""Links the first use of each glossary term on a page."""

import re
from pathlib import Path

from nbformat import NotebookNode

# Headings, tables, raw HTML, code, maths and links are left as they are.
PROTECTED = r"(?ms:^[#|<].*?$|```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$|\[[^\]]*\]\(.*?\))"


def read_terms(glossary: Path) -> list[str]:
    """The entries of a page's {glossary} block, which are its unindented lines."""
    block = glossary.read_text("utf-8").partition("```{glossary}")[2].partition("```")[0]
    return re.findall(r"^\w.*$", block, re.MULTILINE)


def link_first_uses(page: NotebookNode, terms: list[str]) -> None:
    waiting = {term.casefold(): term for term in terms}
    choices = "|".join(re.escape(t).replace(r"\ ", r"\s") for t in sorted(terms, key=len)[::-1])
    pattern = re.compile(rf"{PROTECTED}|(?<![\w-])(?P<term>{choices})s?(?![\w-])", re.IGNORECASE)

    def link(found: re.Match[str]) -> str:
        term = waiting.pop(" ".join((found["term"] or "").casefold().split()), None)
        return f"{{term}}`{' '.join(found[0].split())} <{term}>`" if term else found[0]

    for cell in page.cells:
        if cell.cell_type == "markdown":
            cell.source = pattern.sub(link, cell.source)
