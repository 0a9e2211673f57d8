"""A bounded random sample of a stream of texts that does not depend on their order."""

import hashlib
import heapq
import math
from collections.abc import Iterable
from itertools import islice
from numbers import Real
from typing import NamedTuple

from zicl.errors import ZiclError

CHUNK = 8192


class Sample(NamedTuple):
    texts: list[str]  # distinct, in random order, so any leading part is a sample too
    rows: int


def as_text(value: object) -> str:
    """A text as the models get it; blank for the missing values of lists and data frames."""
    if isinstance(value, str):
        # JSON can hold half an emoji, which no tokenizer accepts.
        return (value if value.isascii() else value.encode("utf-8", "replace").decode()).strip()
    is_nan = isinstance(value, Real) and math.isnan(value)
    if value is None or is_nan or type(value).__name__ == "NAType":
        return ""
    if isinstance(value, Real):
        return str(value)
    raise ZiclError(f"Each text must be a string, but one is a {type(value).__name__}.")


def draw(texts: Iterable[object], size: int, seed: int) -> Sample:
    """Keep the `size` distinct texts whose hashes are lowest."""
    stream, rows = map(as_text, texts), 0
    kept: dict[bytes, str] = {}
    while chunk := list(islice(stream, CHUNK)):
        rows += len(chunk)
        for text in filter(None, chunk):
            kept[hashlib.blake2b(f"{seed}:{text}".encode(), digest_size=12).digest()] = text
        kept = dict(heapq.nsmallest(size, kept.items()))
    return Sample(list(kept.values()), rows)
