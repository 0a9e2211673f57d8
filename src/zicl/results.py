"""What a method works out, and what users get back. Plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from zicl.demonstrations import Demonstration
from zicl.models import Array


@dataclass(frozen=True, slots=True)
class Result:
    """One text's outcome. `label` is None for a blank text or an abstention; `note` says why."""

    label: str | None
    confidence: float | None
    scores: dict[str, float] | None
    note: str = ""
    parent: str | None = None


@dataclass(frozen=True)
class Explanation:
    """How a text came by its result."""

    result: Result
    demonstrations: Sequence[Demonstration]
    prompt: str
    synonyms: dict[str, str]
    decided_by: str


class Judgement(NamedTuple):
    """A method's view of some texts."""

    probabilities: Array  # (texts, labels)
    trust: Array  # from 0 to 1 for each text: what turns a probability into a confidence
    notes: list[str]


class Working(NamedTuple):
    """The part of an `Explanation` that depends on the method."""

    demonstrations: Sequence[Demonstration]
    prompt: str
    synonyms: dict[str, str]
    decided_by: str


class Method(Protocol):
    """A fitted method. What it says of a text depends on that text alone."""

    @property
    def batch_size(self) -> int:
        """How many texts to judge at a time: enough for full speed, few enough to show progress."""

    def judge(self, texts: Sequence[str]) -> Judgement: ...

    def show(self, text: str) -> Working: ...
