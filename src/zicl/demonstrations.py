"""Which demonstrations each of the paper's methods puts before a text."""

from __future__ import annotations

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from zicl.errors import ZiclError
from zicl.settings import PAPER_METHODS

if TYPE_CHECKING:
    from zicl.corpus import Index
    from zicl.models import Encoder
    from zicl.task import Task

EXAMPLES_SOURCE = "examples"


@dataclass(frozen=True)
class Demonstration:
    """A text, the label word written beside it in the prompt, and where the text came from."""

    text: str
    word: str
    source: str


def rng_for(text: str, seed: int) -> random.Random:
    """Return the same random stream for a text in every batch and every process."""
    # Not hash(): it is salted anew in each process.
    digest = hashlib.sha256(f"{seed}:{text}".encode("utf-8", "surrogatepass")).digest()
    return random.Random(int.from_bytes(digest, "big"))


def choose(
    method: str,
    texts: Sequence[str],
    task: Task,
    index: Index | None = None,
    encoder: Encoder | None = None,
    examples: Sequence[tuple[str, str]] = (),
    k: int = 16,
    seed: int = 0,
) -> list[list[Demonstration]]:
    """Return each text's demonstrations in prompt order: k, or fewer if the supply is short.

    `examples` are (text, label) pairs. Only z-icl and naive look at the text; the other methods
    give every text the same demonstrations. With no texts, this only checks the arguments.
    """
    if method not in PAPER_METHODS:
        raise ZiclError(f"Unknown method {method!r}. Choose from: {', '.join(PAPER_METHODS)}.")
    if k < 0:
        raise ZiclError(f"The number of demonstrations cannot be negative, but k is {k}.")

    if method == "no-demos":
        shared = []
    elif method in ("icl-gold", "icl-random"):
        shared = _from_examples(method, examples, task.names, k, random.Random(seed))
    elif index is None:
        raise ZiclError(f"The {method} method needs a corpus of raw text.")
    elif method == "random-inputs":
        rng = random.Random(seed)
        drawn = rng.sample(range(len(index)), min(k, len(index)))
        shared = _label_at_random(drawn, index, task.names, rng)
    elif encoder is None:
        raise ZiclError(f"The {method} method needs an encoder to search the corpus.")
    else:
        retrieve = _z_icl if method == "z-icl" else _naive
        return retrieve(texts, task, index, encoder, k, seed)
    return [list(shared) for _ in texts]


def _naive(
    texts: Sequence[str], task: Task, index: Index, encoder: Encoder, k: int, seed: int
) -> list[list[Demonstration]]:
    found = _nearest_last(texts, index, encoder, k, with_neighbour=False)
    return [
        _label_at_random(hits, index, task.names, rng_for(text, seed))
        for text, hits in zip(texts, found, strict=True)
    ]


def _z_icl(
    texts: Sequence[str], task: Task, index: Index, encoder: Encoder, k: int, seed: int
) -> list[list[Demonstration]]:
    synonyms = _synonyms(task)
    if not index.has_neighbours:
        raise ZiclError(
            "The z-icl method shows the sentence beside each one it finds, but no document in the "
            "corpus has two sentences. Give a corpus of paragraphs or whole documents."
        )
    found = _nearest_last(texts, index, encoder, k, with_neighbour=True)
    chosen = []
    for text, hits in zip(texts, found, strict=True):
        # Each hit is replaced on its own, so two hits that share a neighbour show it twice.
        neighbours = [i for i in map(index.neighbour, hits) if i is not None]
        chosen.append(_label_at_random(neighbours, index, synonyms, rng_for(text, seed)))
    return chosen


def _synonyms(task: Task) -> list[str]:
    missing = [label.name for label in task.labels if not label.synonym]
    if missing:
        raise ZiclError(
            f"The z-icl method needs a synonym for every label. Give one for: {', '.join(missing)}."
        )
    return [label.synonym for label in task.labels if label.synonym]


def _nearest_last(
    texts: Sequence[str], index: Index, encoder: Encoder, k: int, *, with_neighbour: bool
) -> list[list[int]]:
    if encoder.name != index.encoder_name:
        raise ZiclError(
            f"The index was built with the encoder {index.encoder_name}, not {encoder.name}. "
            "Use that encoder, or build the index again."
        )
    if not texts:
        return []
    # One at a time: padding shifts a vector slightly, which is enough to swap two close hits.
    vectors = np.concatenate([encoder.embed([text]) for text in texts])
    return [hits[::-1].tolist() for hits in index.search(vectors, k, with_neighbour=with_neighbour)]


def _label_at_random(
    sentences: Sequence[int], index: Index, words: Sequence[str], rng: random.Random
) -> list[Demonstration]:
    return [
        Demonstration(index.sentences[i], rng.choice(words), index.source(i)) for i in sentences
    ]


def _from_examples(
    method: str,
    examples: Sequence[tuple[str, str]],
    names: Sequence[str],
    k: int,
    rng: random.Random,
) -> list[Demonstration]:
    if not examples:
        raise ZiclError(f"The {method} method needs labelled examples.")
    unknown = sorted({label for _, label in examples}.difference(names))
    if unknown:
        raise ZiclError(
            f"An example has the label {unknown[0]!r}, which is not one of: {', '.join(names)}."
        )
    # Sorted, so that the order of the rows does not matter. The texts are drawn before any label,
    # so that icl-gold and icl-random differ in their labels alone.
    drawn = rng.sample(sorted(examples), min(k, len(examples)))
    return [
        Demonstration(text, label if method == "icl-gold" else rng.choice(names), EXAMPLES_SOURCE)
        for text, label in drawn
    ]
