"""Sentences in reading order, searchable by meaning."""

from __future__ import annotations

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
        candidates = self._with_neighbour if with_neighbour else np.arange(len(self))
        return nearest(vectors, self.vectors, candidates, k)
