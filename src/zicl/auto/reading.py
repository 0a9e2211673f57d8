"""Put texts behind a block of demonstrations, and read the language model's response."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zicl.auto.copies import Sketch
from zicl.auto.wording import Wording
from zicl.demonstrations import Demonstration
from zicl.errors import ZiclError
from zicl.models import Array, Query, Tokens
from zicl.models.loading import LanguageModel
from zicl.numeric import unit

# Above this many labels, the prompt lists none and each text is scored on a shortlist.
MAX_LISTED = 24
SYNONYM_WEIGHT = 0.3
# By three quarters of the depth, a probe reads the label as well as it does at the top.
EXIT_DEPTH = 0.75
BLOCK_TOKENS = 1024


@dataclass(frozen=True)
class Layout:
    """The fixed words of the prompt."""

    wordings: Sequence[Wording]
    header: str
    text_prefix: str
    label_prefix: str

    def opening(self, shown: Sequence[Demonstration]) -> str:
        lines = (f"{self.text_prefix}{self.row(each.text)} {each.word}\n\n" for each in shown)
        return self.header + "".join(lines) + self.text_prefix

    def row(self, text: str) -> str:
        return f" {text}\n{self.label_prefix}"


@dataclass(frozen=True)
class Block:
    """Demonstrations, and what to subtract so that readings behind any block are comparable."""

    demonstrations: Sequence[Demonstration]
    score_offset: Array
    state_offset: Array


class Reading(NamedTuple):
    scores: Array  # (texts, labels) log-probabilities; NaN for a label off the shortlist
    states: Array  # (texts, width) unit vectors


class Reader:
    def __init__(self, model: LanguageModel, layout: Layout, text_tokens: int) -> None:
        self.model, self.layout = model, layout
        self.layer = max(1, int(model.scorer.depth * EXIT_DEPTH))
        wordings = layout.wordings
        self._words = self._after(layout.label_prefix, [f" {each.word}" for each in wordings])
        synonyms = [f" {each.synonym or each.word}" for each in wordings]
        self._synonyms = self._after(layout.label_prefix, synonyms)
        longest = max(map(len, self._words + self._synonyms))
        # An excerpt is cut by characters, so its tokens can exceed the budget somewhat.
        self._room = min(BLOCK_TOKENS, model.context - 2 * text_tokens - longest)

    def fitting(self, shown: Sequence[Demonstration]) -> Sequence[Demonstration]:
        """As many of the last demonstrations as the model's context has room for."""
        for start in range(len(shown) + 1):
            if len(self._opening(shown[start:])) <= self._room:
                return shown[start:]
        raise ZiclError("The question and labels are too long for the model; shorten them.")

    def read_behind(
        self, shown: Sequence[Demonstration], texts: Sequence[str], shortlists: Array | None = None
    ) -> Reading:
        """Uncalibrated scores of each text's shortlist, or of every label, and its state."""
        count = len(self._words)
        if shortlists is None:
            shortlists = np.tile(np.arange(count), (len(texts), 1))
        groups = [
            [
                Query(row + words[label], len(words[label]))
                for words in (self._words, self._synonyms)
                for label in shortlist
            ]
            for row, shortlist in zip(self._rows(texts), shortlists.tolist(), strict=True)
        ]
        sums, states = self.model.scorer.score_with_states(self._opening(shown), groups, self.layer)
        of_words, of_synonyms = np.split(np.array(sums), 2, axis=1)
        scores = np.full((len(texts), count), np.nan)
        np.put_along_axis(scores, shortlists, of_words + SYNONYM_WEIGHT * of_synonyms, axis=1)
        return Reading(scores, unit(states))

    def read(
        self, blocks: Sequence[Block], texts: Sequence[str], shortlists: Array | None
    ) -> Reading:
        """Calibrated readings, each text behind the first block that holds no copy of it."""
        scores = np.empty((len(texts), len(self._words)))
        states = np.empty((len(texts), len(blocks[0].state_offset)), np.float32)
        for block, members in assign(blocks, texts):
            own = None if shortlists is None else shortlists[members]
            reading = self.read_behind(block.demonstrations, [texts[i] for i in members], own)
            scores[members] = reading.scores - block.score_offset
            states[members] = reading.states - block.state_offset
        return Reading(scores, states)

    def states(self, blocks: Sequence[Block], texts: Sequence[str]) -> Array:
        """The states of `read`, without running the layers above them."""
        states = np.empty((len(texts), len(blocks[0].state_offset)), np.float32)
        for block, members in assign(blocks, texts):
            rows = self._rows([texts[i] for i in members])
            raw = self.model.scorer.states(self._opening(block.demonstrations), rows, self.layer)
            states[members] = unit(raw) - block.state_offset
        return states

    def _opening(self, shown: Sequence[Demonstration]) -> Tokens:
        return self.model.tokenizer.opening(self.layout.opening(shown))

    def _rows(self, texts: Sequence[str]) -> list[Tokens]:
        return self._after(self.layout.text_prefix, [self.layout.row(text) for text in texts])

    def _after(self, prefix: str, texts: Sequence[str]) -> list[Tokens]:
        return self.model.tokenizer.following(f"\n{prefix}", texts)


def assign(blocks: Sequence[Block], texts: Sequence[str]) -> Iterator[tuple[Block, list[int]]]:
    """Each block with the texts that it is the first not to copy. The last block is empty."""
    shown = [[Sketch.of(each.text) for each in block.demonstrations] for block in blocks]
    members = defaultdict(list)
    for index, own in enumerate(map(Sketch.of, texts)):
        clear = (not any(map(own.copies, others)) for others in shown)
        members[next(number for number, is_clear in enumerate(clear) if is_clear)].append(index)
    return ((blocks[number], indexes) for number, indexes in members.items())
