"""The library behind the book Recommending with Style."""

import warnings

# Several dependencies ask tqdm for a widget on import. Its text bar serves as well.
warnings.filterwarnings("ignore", "IProgress not found")
