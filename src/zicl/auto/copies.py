"""Tell when a text is a copy or near-copy of a demonstration, which a model would echo."""

import re

GRAM = 4
# Below this many grams, a demonstration is a phrase that any long text might contain.
DISTINCTIVE = 20

Grams = frozenset[str]


def grams(text: str) -> Grams:
    """Runs of characters, whatever the case and punctuation; they need no spaces between words."""
    plain = re.sub(r"[\W_]+", "", text.casefold()) or text
    return frozenset(plain[i : i + GRAM] for i in range(max(1, len(plain) - GRAM + 1)))


def is_copy(first: Grams, second: Grams) -> bool:
    """Whether the two are much alike, or one holds nearly all of the other."""
    shared, smaller = len(first & second), min(len(first), len(second))
    alike = 2 * shared >= len(first) + len(second) - shared
    return alike or (smaller >= DISTINCTIVE and shared >= 0.7 * smaller)
