"""Language models and encoders. They score tokens and embed texts, and know nothing of labels.

This module holds the contracts alone, so that importing it does not import torch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

Tokens = tuple[int, ...]
Array = np.ndarray[Any, Any]


class Query(NamedTuple):
    """A token sequence whose last `scored` tokens are scored; at least one token precedes them."""

    tokens: Tokens
    scored: int


# Queries that begin alike, such as one text followed by each label.
Group = Sequence[Query]


class Scorer(Protocol):
    def score(self, prefix: Tokens, groups: Sequence[Group]) -> list[Array]:
        """Return, for each group, the summed log-probability of each query's scored tokens.

        Every query is read after `prefix`. A result does not depend on the other queries.
        """


class StateReader(Scorer, Protocol):
    """A scorer that can also read hidden states, and stop at their layer."""

    @property
    def depth(self) -> int:
        """The number of layers."""

    def states(self, prefix: Tokens, rows: Sequence[Tokens], layer: int) -> Array:
        """Return the state of each row's last token after `layer` layers."""

    def score_with_states(
        self, prefix: Tokens, groups: Sequence[Group], layer: int
    ) -> tuple[list[Array], Array]:
        """Score, and return the state before the scored tokens of each group's first query."""


class Suggester(Protocol):
    """A model that can say what comes next."""

    def likeliest(self, prefix: Tokens, rows: Sequence[Tokens], count: int) -> Array:
        """Return the `count` likeliest tokens to follow each row, best first."""


class LocalScorer(StateReader, Suggester, Protocol):
    """A model in this process has every capability."""


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """What loads this encoder again."""

    def embed(self, texts: Sequence[str]) -> Array:
        """Return one float32 unit vector a text."""
