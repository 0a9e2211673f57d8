"""The distinct sentences of a corpus, and where each one stood."""

from collections.abc import Iterable
from dataclasses import dataclass

from zicl.corpus.documents import split_sentences


@dataclass(frozen=True)
class Sentences:
    """`texts`, `documents` and `neighbours` have an entry a sentence; `sources`, a document."""

    texts: list[str]
    documents: list[int]
    neighbours: list[int | None]
    sources: list[str]


def collect_sentences(documents: Iterable[tuple[str, str]]) -> Sentences:
    """Split (source, text) pairs into sentences, keeping each where it first appears."""
    found = Sentences(texts=[], documents=[], neighbours=[], sources=[])
    ids: dict[str, int] = {}
    for document, (source, text) in enumerate(documents):
        found.sources.append(source)
        sentences = split_sentences(text)
        for sentence in sentences:
            if sentence not in ids:
                ids[sentence] = len(found.texts)
                found.texts.append(sentence)
                found.documents.append(document)
                found.neighbours.append(None)
        _link_neighbours([ids[sentence] for sentence in sentences], found.neighbours)
    return found


def _link_neighbours(document: list[int], neighbours: list[int | None]) -> None:
    # The document still has its repeats here: without them, strangers would stand side by side.
    for place, sentence in enumerate(document):
        if neighbours[sentence] is None:
            beside = document[max(place - 1, 0) : place + 2]
            neighbours[sentence] = next((other for other in beside if other != sentence), None)
