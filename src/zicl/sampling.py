"""A bounded random sample of a stream of texts that does not depend on their order."""

import hashlib
import heapq
from collections.abc import Iterable
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from zicl.items import Item

CHUNK = 8192
Text = TypeVar("Text", bound=Item)


class Sample(NamedTuple, Generic[Text]):
    texts: list[Text]  # distinct, in random order, so any leading part is a sample too
    rows: int


def draw(texts: Iterable[Text], size: int, seed: int) -> Sample[Text]:
    """Keep the `size` distinct texts whose hashes are lowest, passing over empty ones."""
    stream, rows = iter(texts), 0
    kept: dict[bytes, Text] = {}
    while chunk := list(islice(stream, CHUNK)):
        rows += len(chunk)
        for text in filter(None, chunk):
            kept[hashlib.blake2b(f"{seed}:{text}".encode(), digest_size=12).digest()] = text
        kept = dict(heapq.nsmallest(size, kept.items()))
    return Sample(list(kept.values()), rows)
