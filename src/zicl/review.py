"""Which rows a person should check first, so that a refit learns the most from them.

The least sure rows alone are often alike, or fit no label. So each pick is the row whose label
would say the most about all the doubtful rows, given the earlier picks: the greedy step of
transductive experimental design (Yu, Bi and Tresp, ICML 2006).
"""

from collections.abc import Mapping, Sequence

import numpy as np

from zicl.auto.embedding import Encoders
from zicl.labeller import Labeller
from zicl.models import Array
from zicl.numeric import leads, unit

# Rows are chosen from a random sample of this size, so a large file takes no longer.
CANDIDATES = 600
SUGGESTIONS = 100
# How little one label says, on the scale of a row's likeness to itself, which is 1 to 2.
NOISE = 1.5
LEAST_DOUBT = 0.02


def suggest(
    labeller: Labeller, scored: Mapping[str, Mapping[str, float]], count: int = SUGGESTIONS
) -> list[str]:
    """The `count` texts to review, most helpful first, from a sample of texts and their scores.

    A label that is absent from a text's scores counts as 0.
    """
    texts = sorted(scored)
    if not texts:
        return []
    names = sorted({name for scores in scored.values() for name in scores})
    scores = np.array([[scored[text].get(name, 0.0) for name in names] for text in texts])
    features = np.hstack([scores, _meanings(labeller, texts)])
    margins = (
        np.abs(2 * scores - 1).min(1) if labeller.task.kind == "multi" else leads(scores).max(1)
    )
    order = most_telling(features @ features.T, 1 - margins + LEAST_DOUBT, count)
    return [texts[i] for i in order]


def most_telling(likeness: Array, doubt: Array, count: int) -> list[int]:
    """Rows in turn, each the one whose label most lowers the variance of the doubtful rows."""
    covariance = likeness.astype(np.float64)
    picked: list[int] = []
    for _ in range(min(count, len(doubt))):
        spreads = covariance.diagonal() + NOISE
        gains = doubt @ covariance**2 / spreads
        gains[picked] = -np.inf
        picked.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / spreads[best])
    return picked


def _meanings(labeller: Labeller, texts: Sequence[str]) -> Array:
    """What sets each text apart from the others; nothing, for a method that has no encoder."""
    if not (names := labeller.method.encoder_names):
        return np.empty((len(texts), 0))
    vectors = Encoders(names, labeller.settings).embed(texts)
    return unit(vectors - vectors.mean(0))
