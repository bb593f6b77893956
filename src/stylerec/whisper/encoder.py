"""The frozen text encoder: one vector for each text, computed once."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, CLIPTextModel

from stylerec.compute import progress
from stylerec.pretrained import loading

MAX_TOKENS = 256
TOKENS_AT_ONCE = 2048


@torch.no_grad()
def embed(texts: list[str], encoder: str | Path, device: str = "cpu") -> np.ndarray:
    """A unit vector per text, whatever else is in the list. `encoder` is a hub name or a folder.

    CLIP is read at its end token, as it was trained. Other models give the mean over their tokens.
    """
    with loading(encoder):
        tokenizer = AutoTokenizer.from_pretrained(encoder)
        is_clip = AutoConfig.from_pretrained(encoder).model_type.startswith("clip")
        model = (CLIPTextModel if is_clip else AutoModel).from_pretrained(
            encoder, dtype=torch.float32
        )
    model.to(device).eval()
    positions = getattr(model.config, "max_position_embeddings", -1)  # XLNet has no limit: -1
    limit = min(MAX_TOKENS, positions) if positions > 0 else MAX_TOKENS
    tokens = tokenizer(texts, truncation=True, max_length=limit)["input_ids"]

    # A batch holds texts of one length, so nothing is padded and no work is spent on padding.
    lengths, batches = np.array([len(ids) for ids in tokens]), []
    for length in np.unique(lengths[lengths > 0]):
        rows = np.flatnonzero(lengths == length)
        batches += np.array_split(rows, 1 + len(rows) * length // TOKENS_AT_ONCE)
    vectors = np.zeros((len(texts), model.config.hidden_size), dtype=np.float32)
    for number in progress(len(batches), "embedding texts"):
        output = model(torch.tensor([tokens[row] for row in batches[number]], device=device))
        pooled = output.pooler_output if is_clip else output.last_hidden_state.mean(dim=1)
        vectors[batches[number]] = torch.nn.functional.normalize(pooled).cpu().numpy()
    return vectors
