"""A frozen network and its last layer together, which rate any picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from stylerec.data.images import open_picture
from stylerec.errors import StyleRecError
from stylerec.personas.backbones import Backbone
from stylerec.personas.head import Head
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
            found.append(np.exp(self.head.predict(self.backbone.layers(pixels))))
        return pd.DataFrame(np.vstack(found), columns=self.personas)


def _opened(picture: Image.Image | str | Path) -> Image.Image:
    try:
        return open_picture(picture if isinstance(picture, Image.Image) else Path(picture))
    except StyleRecError as error:
        raise StyleRecError(f"{picture}: {error}.") from None
