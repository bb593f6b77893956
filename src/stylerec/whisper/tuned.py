"""The encoder itself as both towers, fine-tuned with InfoNCE."""

from dataclasses import dataclass

from torch import Tensor, nn

from stylerec.whisper.encoder import Transformer
from stylerec.whisper.full import Whisper


class MeanPool(nn.Module):
    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return nn.functional.normalize((states.float() * real[..., None]).sum(dim=1))


@dataclass(kw_only=True)
class TunedEncoder(Whisper):
    """Whisper with mean pooling for its bi-LSTMs, so that it has no random weights to start from.

    Only the upper half of the encoder's layers learn, which saves a third of the work.
    """

    keywords: str = ""
    max_tokens: int = 64
    epochs: int = 1
    encoder_rate: float = 2e-4
    batch_size: int = 64
    negatives: str = "in-batch"
    loss: str = "contrastive"

    def rebuild(self, saved: object = None) -> None:
        self.transformer = Transformer(self.encoder, self.max_tokens)
        self.towers = nn.ModuleList(MeanPool() for _ in "ri")
        weights = list(self.transformer.parameters())
        for lower in weights[: len(weights) // 2]:
            lower.requires_grad_(False)
