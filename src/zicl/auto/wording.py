"""How each label is put into words for the language model and for the encoders."""

import re
from dataclasses import dataclass

from zicl.task import Label

MAX_WORDS = 12
MAX_DEFINITION_WORDS = 40


@dataclass(frozen=True)
class Wording:
    word: str  # written in demonstrations, and scored
    definition: str | None
    synonym: str | None
    catch_all: bool

    @classmethod
    def of(cls, label: Label) -> "Wording":
        definition = label.definition and _first(label.definition, MAX_DEFINITION_WORDS)
        word = label.name.replace("_", " ")
        if definition and _is_code(label.name):
            word = definition.rstrip(".")
            if len(word.split()) <= MAX_WORDS:
                definition = None
        elif word.isupper() and len(word) > 4:
            word = word.lower()
        return cls(
            _first(word, MAX_WORDS) or label.name, definition, label.synonym, label.catch_all
        )

    @property
    def listed(self) -> str:
        if self.definition and not self.definition.startswith(self.word):
            return f"{self.word} ({self.definition})"
        return self.definition or self.word

    @property
    def sentence(self) -> str:
        """The plainest text that has this label."""
        return f"This is about {self.listed}."


def _is_code(name: str) -> bool:
    """Whether a name such as C3, 12 or WT_LONG is likely to mean nothing to a model."""
    return name.isupper() or len(name) < 3 or re.search(r"\d", name) is not None


def _first(text: str, words: int) -> str:
    return " ".join(text.split()[:words])
