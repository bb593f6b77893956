"""The training loop that every two-tower model shares."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from stylerec.compute import wide_products
from stylerec.errors import StyleRecError, check_name
from stylerec.evaluation.ranking import rank, reciprocal_rank
from stylerec.training import BestEpoch, progress
from stylerec.whisper.indexes import Index, dot_index
from stylerec.whisper.matchers import Indexed
from stylerec.whisper.pairs import Pairs


class Batch(NamedTuple):
    """Some true pairs, as numbers of requests and items, and each request's candidates."""

    requests: np.ndarray
    items: np.ndarray
    candidates: Tensor  # places in `items`: a request's own item first, then its negatives
    is_right: Tensor  # a negative drawn by chance may be a right answer too

    def scores(self, asked: Tensor, offered: Tensor) -> Tensor:
        """Requests × candidates: the dot products of the towers' outputs."""
        return (asked @ offered.T).gather(1, self.candidates)


def contrastive_loss(scores: Tensor, is_right: Tensor) -> Tensor:
    """A multiple-choice question for each row, whose answer is its first column."""
    also_right = is_right.clone()  # never push a right answer away
    also_right[:, 0] = False
    answer = scores.new_zeros(len(scores), dtype=torch.long)
    return cross_entropy(scores.masked_fill(also_right, -torch.inf), answer)


@dataclass(kw_only=True)
class Towers(Indexed):
    """After `fit`, `validation_mrr` has a score per epoch, and `seconds` the time that it took."""

    epochs: int = 20
    batch_size: int = 256
    negatives: str = "in-batch"  # all the batch's other items, or "random": one random item
    weight_decay: float = 0.1
    learns: ClassVar[tuple[str, ...]] = ("towers", "validation_mrr", "seconds")

    def vectors(self, texts: list[str], side: int) -> np.ndarray:
        """From the request tower if `side` is 0, and from the item tower if it is 1."""
        raise NotImplementedError

    def index(self, catalogue: Pairs) -> Index:
        return dot_index(self.vectors, catalogue.texts)

    def _embedded(self, texts: list[str]) -> np.ndarray:
        if self.frozen is None:
            raise StyleRecError("Set this model's `frozen` to a FrozenEncoder.")
        return self.frozen.vectors(texts)

    @wide_products()
    def _train(
        self,
        network: nn.Module,
        rates: dict[nn.Module, float],
        right: sparse.csr_array,
        loss: Callable[[Batch], Tensor],
        validation: Pairs | None,
    ) -> None:
        """Train each part at its own peak rate. Keep the best epoch on validation, or the last."""
        check_name(self.negatives, ["in-batch", "random"], "kind of negatives")
        started, device = time.perf_counter(), next(network.parameters()).device
        rows, columns = right.nonzero()
        n_batches = max(1, min(len(rows) // 2, max(20, len(rows) // self.batch_size)))
        groups = [{"params": part.parameters()} for part in rates]
        optimiser = torch.optim.AdamW(groups, weight_decay=self.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, list(rates.values()), self.epochs * n_batches
        )
        best = BestEpoch(network)
        for _ in progress(self.epochs, type(self).__name__):
            network.train()
            for pairs in np.array_split(torch.randperm(len(rows)).numpy(), n_batches):
                optimiser.zero_grad()
                loss(self._batch(rows[pairs], columns[pairs], right, device)).backward()
                optimiser.step()
                schedule.step()
            network.eval()
            if validation:
                best.record(
                    reciprocal_rank(rank(self._validate(validation), validation.right)).mean()
                )
        if validation:
            best.restore()
        self.validation_mrr, self.seconds = best.scores, time.perf_counter() - started

    def _validate(self, pairs: Pairs) -> np.ndarray:
        return self.score(pairs)

    def _batch(
        self, requests: np.ndarray, items: np.ndarray, right: sparse.csr_array, device: torch.device
    ) -> Batch:
        """The batch is shuffled, so the next pair's item is a random one, and is encoded anyway."""
        own = torch.arange(len(items))
        places = (own[:, None] + own[: 2 if self.negatives == "random" else None]) % len(items)
        is_right = torch.from_numpy(right[requests][:, items].toarray() > 0).gather(1, places)
        return Batch(requests, items, places.to(device), is_right.to(device))
