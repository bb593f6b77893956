"""Highlights the clothing categories in a request."""

import re
from functools import lru_cache

from stylerec.words import stems

CATEGORIES = (
    "blazer, blouse, boot, bra, cardigan, coat, dress, gown, hat, hoodie, jacket, jeans, jumpsuit, "
    "leggings, pants, polo, sandal, scarf, shirt, shoe, skirt, sneaker, sock, suit, sweater, "
    "sweatshirt, tank, tee, top, trousers, tshirt, tunic, vest"
)


def highlight(request: str, keywords: str = CATEGORIES) -> str:
    """Put brackets round each word that has the stem of one of the keywords."""
    return re.sub(r"\w+", lambda m: f"[ {m[0]} ]" if _is_one(m[0], keywords) else m[0], request)


@lru_cache(maxsize=100_000)
def _is_one(word: str, keywords: str) -> bool:
    return not set(stems(keywords)).isdisjoint(stems(word))
