"""Direct inference from lists of the likeliest next tokens, as docs/servers.md describes it."""

import math
import string
from collections.abc import Sequence

import numpy as np

from zicl.models.remote.dialect import Score
from zicl.models.remote.listing import Follower, Lister, Listing, comparable

# A shorter start, such as " a" or " the", is more often some other word than the label.
MIN_CHARACTERS = 4
# An unlisted ending is put this far below the listed ones, so that it can never win or tie.
MARGIN = math.log(2)


class TopFew:
    """A `Dialect`: an ending's score is the chance that the model's answer begins like it."""

    def __init__(self, lister: Lister) -> None:
        self.lister = lister

    def score(self, context: str, endings: Sequence[str]) -> list[Score]:
        follow = self.lister.follow(context, endings)
        forms = list(map(comparable, endings))
        scores = [_trace(form, set(forms) - {form}, follow) for form in forms]
        lowest = min((each.log_prob for each in scores if each.real), default=None)
        if lowest is None:
            return [min(scores)] * len(scores)
        return [
            each if each.real else each._replace(log_prob=min(each.log_prob, lowest - MARGIN))
            for each in scores
        ]


def _trace(ending: str, rivals: set[str], follow: Follower) -> Score:
    """Follow listed tokens until they tell the ending from its rivals."""
    written, log_prob = "", 0.0
    while not _settles(comparable(written), ending, rivals):
        listing = follow(written)
        if not (spellings := _next_step(written, ending, listing)):
            # Whatever is not listed is no likelier than the last entry.
            return Score(log_prob + (listing[-1][1] if listing else 0), 1, real=False)
        log_prob += float(np.logaddexp.reduce([score for _, score in spellings]))
        written += spellings[0][0]
    return Score(log_prob, 1)


def _next_step(written: str, ending: str, listing: Listing) -> Listing:
    """The spellings of the longest listed token that carries `written` further into `ending`."""
    done = comparable(written)
    starts = [comparable(written + token) for token, _ in listing]
    longest = max((x for x in starts if ending.startswith(x)), key=len, default=done)
    # Many vocabularies have the space before a digit or a Chinese character as a token of its own.
    space_apart = not written and ending[0] not in string.ascii_letters
    found = [
        entry
        for entry, start in zip(listing, starts, strict=True)
        if start == longest != done or (space_apart and entry[0] == " ")
    ]
    return found[:1] if found and found[0][0] == " " else [x for x in found if x[0] != " "]


def _settles(start: str, ending: str, rivals: set[str]) -> bool:
    distinct = bool(rivals) and not any(rival.startswith(start) for rival in rivals)
    return start == ending or (distinct and len(start) >= MIN_CHARACTERS)
