"""Sentences in reading order, searchable by meaning."""

from __future__ import annotations

import copy
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from zicl.corpus.documents import read_sourced_documents
from zicl.corpus.search import Ids, Vectors, nearest
from zicl.corpus.sentences import Sentences, collect_sentences
from zicl.corpus.storage import read_index, write_index
from zicl.errors import ZiclError

if TYPE_CHECKING:
    from zicl.models import Encoder


class Index:
    """The distinct sentences of a corpus, numbered from 0, with a unit vector each."""

    def __init__(self, sentences: Sentences, vectors: Vectors, encoder_name: str) -> None:
        self.vectors = vectors
        self.encoder_name = encoder_name
        self._sentences = sentences
        self._with_neighbour = np.flatnonzero([other is not None for other in sentences.neighbours])
        self._searched = np.arange(len(sentences.texts))

    @classmethod
    def build(cls, paths: Sequence[Path], encoder: Encoder) -> Index:
        """Index the raw text in files and folders."""
        return cls.from_documents(read_sourced_documents(paths), encoder)

    @classmethod
    def from_documents(cls, documents: Iterable[tuple[str, str]], encoder: Encoder) -> Index:
        """Index (source, text) pairs."""
        sentences = collect_sentences(documents)
        if not sentences.texts:
            raise ZiclError("The corpus has no sentences.")
        vectors = np.asarray(encoder.embed(sentences.texts), dtype=np.float32)
        return cls(sentences, vectors, encoder.name)

    @classmethod
    def load(cls, folder: Path) -> Index:
        """Open a saved index; its vectors stay on disk."""
        return cls(*read_index(folder))

    def save(self, folder: Path) -> None:
        """Write to a new or empty folder, or replace the index in one."""
        write_index(folder, self._sentences, self.vectors, self.encoder_name)

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def sentences(self) -> Sequence[str]:
        return self._sentences.texts

    @property
    def has_neighbours(self) -> bool:
        """Whether any document has two different sentences."""
        return len(self._with_neighbour) > 0

    @property
    def domains(self) -> list[str]:
        """The names of the domains that are searched, in reading order."""
        return list(dict.fromkeys(self.domain(i) for i in self._searched))

    def domain(self, i: int) -> str:
        return Path(self.source(i)).stem

    def restricted(
        self, domains: Sequence[str] | None = None, share: float = 1.0, seed: int = 0
    ) -> Index:
        """Return a view that searches only some domains, and a random share of their documents."""
        if unknown := sorted(set(domains or ()).difference(self.domains)):
            raise ZiclError(f"The index has no domain {unknown[0]!r}.")
        draws = np.random.default_rng(seed).random(len(self._sentences.sources))
        kept = [
            i
            for i in self._searched
            if draws[self.document(i)] < share and (not domains or self.domain(i) in domains)
        ]
        view = copy.copy(self)
        view._searched = np.array(kept, dtype=np.int64)
        view._with_neighbour = np.intersect1d(view._searched, self._with_neighbour)
        return view

    def sample(self, count: int, rng: random.Random) -> list[int]:
        """Draw distinct sentences uniformly from those that are searched."""
        places = rng.sample(range(len(self._searched)), min(count, len(self._searched)))
        return [int(self._searched[place]) for place in places]

    def document(self, i: int) -> int:
        """Return the number of the document in which sentence i first appeared."""
        return self._sentences.documents[i]

    def source(self, i: int) -> str:
        """Return the file in which sentence i first appeared."""
        return self._sentences.sources[self.document(i)]

    def neighbour(self, i: int) -> int | None:
        """Return the sentence before i in its document, else the one after it, else None."""
        return self._sentences.neighbours[i]

    def search(self, vectors: Vectors, k: int, *, with_neighbour: bool = False) -> Ids:
        """Return a row of sentence numbers for each vector: the k nearest, best first.

        Ties go to the earlier sentence, and a corpus smaller than k gives shorter rows.
        `with_neighbour` passes over the sentences that stand alone in their documents.
        """
        candidates = self._with_neighbour if with_neighbour else self._searched
        return nearest(vectors, self.vectors, candidates, k)
