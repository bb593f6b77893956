"""CLIP's text projection: the last matrix, which takes its texts into the space of its pictures."""

from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize
from transformers import AutoConfig, CLIPTextModelWithProjection

from stylerec.pretrained import loading
from stylerec.whisper.encoder import FrozenEncoder

# A bare CLIPTextModel stores no such matrix.
PROJECTING = {"CLIPModel", "CLIPTextModelWithProjection"}


class ProjectedEncoder(FrozenEncoder):
    """`embed`, and then the projection. `remember` takes what `embed` gives."""

    _projection: np.ndarray | None = None

    def __reduce__(self) -> tuple[type, tuple[str | Path, str]]:
        return ProjectedEncoder, (self.source, self.device)

    def vectors(self, texts: list[str]) -> np.ndarray:
        if self._projection is None:
            self._projection = text_projection(self.source)
        return normalize(super().vectors(texts) @ self._projection.T)


def text_projection(encoder: str | Path) -> np.ndarray:
    with loading(encoder):
        size = AutoConfig.from_pretrained(encoder).projection_dim
        model = CLIPTextModelWithProjection.from_pretrained(encoder, projection_dim=size)
    return model.text_projection.weight.detach().float().numpy()


def frozen_encoder(encoder: str | Path, device: str = "cpu") -> FrozenEncoder:
    with loading(encoder):
        saved_as = AutoConfig.from_pretrained(encoder).architectures or ()
    return (ProjectedEncoder if PROJECTING.intersection(saved_as) else FrozenEncoder)(
        encoder, device
    )
