"""The library's source as a notebook output, which can be brought up to date without a run."""

from typing import Any

from stylerec.source import quote


def quoted_output(module: str, name: str) -> dict[str, Any]:
    """The data and metadata of an output that shows a definition."""
    code = quote(module, name)
    return {
        "data": {"text/markdown": f"```python\n{code}\n```", "text/plain": code},
        "metadata": {"stylerec_quote": [module, name]},
    }
