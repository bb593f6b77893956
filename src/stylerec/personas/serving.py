"""A frozen network and its last layer together, which rate any picture."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from stylerec.cache import cached
from stylerec.data.images import open_picture
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import Split
from stylerec.personas.backbones import Backbone
from stylerec.personas.data import Labelled, all_targets
from stylerec.personas.features import Seen, look
from stylerec.personas.head import Head
from stylerec.personas.metrics import kl
from stylerec.personas.pictures import squares
from stylerec.personas.ridge import RidgeHead

AT_ONCE = 2000  # pictures


@dataclass
class PersonaModel:
    backbone: Backbone
    head: Head | RidgeHead
    personas: list[str]

    def predict(self, pictures: Iterable[Image.Image | str | Path]) -> pd.DataFrame:
        """A row for each picture or file, with a probability for each persona."""
        opened, found = map(_opened, pictures), [np.zeros((0, len(self.personas)))]
        while len(pixels := squares(islice(opened, AT_ONCE), self.backbone.size)):
            found.append(np.exp(self.from_layers(self.backbone.layers(pixels))))
        return pd.DataFrame(np.vstack(found), columns=self.personas)

    def from_layers(self, layers: list[np.ndarray]) -> np.ndarray:
        """Log probabilities, from the network's features."""
        if isinstance(self.head, Head):
            return self.head.predict(layers[-1])
        return self.head.predict(layers)

    def validation_kl(self, shop: Shop, split: Split[Labelled, Labelled]) -> float:
        seen = look(self.backbone, shop, split.validation)
        return float(kl(seen.targets, self.from_layers(seen.layers)).mean())


def rate_every_picture(shop: Shop, tried: PersonaModel) -> tuple[PersonaModel, pd.DataFrame]:
    """Fit the last layer again on every rated picture, with its settings as validation left them."""
    targets = all_targets(shop)
    rated = Labelled(targets.index, targets.to_numpy(), None)
    seen = look(tried.backbone, shop, rated, n_views=4 if isinstance(tried.head, Head) else 1)
    model = replace(tried, head=_refit(tried.head, seen))
    others: Sequence[str] = [item for item in shop.pictures if item not in targets.index]
    known = pd.DataFrame(np.exp(model.from_layers(seen.layers)), rated.ids, model.personas)
    shares = pd.concat([known, model.predict(map(shop.picture, others)).set_axis(others)])
    return model, shares.loc[list(shop.pictures)].rename_axis("item_id").reset_index()


def _refit(head: Head | RidgeHead, seen: Seen) -> Head | RidgeHead:
    if isinstance(head, RidgeHead):
        return cached(copy(head).refit, seen.layers, seen.targets)
    unused = seen.rows(np.arange(2)).examples()  # the epoch has been chosen already
    return cached(replace(head).fit, seen.examples(), unused).at_epoch(
        head.history["top2"].idxmax()
    )


def _opened(picture: Image.Image | str | Path) -> Image.Image:
    try:
        return open_picture(picture if isinstance(picture, Image.Image) else Path(picture))
    except StyleRecError as error:
        raise StyleRecError(f"{picture}: {error}.") from None
