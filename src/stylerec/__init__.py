"""The library behind the book Recommending with Style."""

import warnings

# Several dependencies import this, and in a notebook it asks for a widget. Its text bar serves.
with warnings.catch_warnings(action="ignore"):
    import tqdm.auto  # noqa: F401
