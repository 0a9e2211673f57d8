"""What every way of asking a server for scores has in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from zicl.models.remote.connection import Connection

# OpenAI and vLLM write this where they have no score.
PLACEHOLDER = -9999


class Score(NamedTuple):
    log_prob: float
    tokens: int
    real: bool = True  # if not, the server did not list the ending, and this is a ceiling


class Dialect(Protocol):
    def score(self, context: str, endings: Sequence[str]) -> list[Score]:
        """The score of each ending after `context`. Raises `RequestError`."""


@dataclass(frozen=True)
class Endpoint:
    server: Connection
    model: str
    api: str = "/v1"  # where the OpenAI-compatible routes begin


def is_real(log_prob: float | None) -> bool:
    return log_prob is not None and PLACEHOLDER < log_prob < 0.01


def real(log_prob: float) -> float:
    if not is_real(log_prob):
        raise ValueError("a score is missing")
    return log_prob


def total(log_probs: Sequence[float]) -> Score:
    return Score(sum(map(real, log_probs)), len(log_probs))
