"""Finite retries. This runs as an actor of its own, so it imports nothing heavy."""

from collections import Counter

MAX_ATTEMPTS = 3


class Attempts:
    """Ray Data retries a piece whose actor died for ever, and is dropping the option not to."""

    def __init__(self) -> None:
        self._begun: Counter[int] = Counter()

    def may_begin(self, piece: int) -> bool:
        self._begun[piece] += 1
        return self._begun[piece] <= MAX_ATTEMPTS
