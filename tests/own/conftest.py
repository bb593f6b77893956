from dataclasses import replace

import pytest

from stylerec.data import write_folder
from stylerec.data.boutique import simulate


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    """A small shop, without pictures."""
    shop = simulate(3, 120, 250).shop
    tables = {name: shop[name] for name in ("interactions", "baskets")}
    tables["items"] = shop["items"][["item_id", "title"]]
    folder = tmp_path_factory.mktemp("own") / "shop"
    write_folder(replace(shop, tables=tables, pictures={}), folder)
    return folder
