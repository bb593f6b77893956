"""From files to tables: a user's folder, the public data sets and the simulated boutique."""

from stylerec.data.catalogue import load, load_all
from stylerec.data.clicks import Clicks
from stylerec.data.folder import read_folder, write_folder
from stylerec.data.shop import Shop

__all__ = ["Clicks", "Shop", "load", "load_all", "read_folder", "write_folder"]
