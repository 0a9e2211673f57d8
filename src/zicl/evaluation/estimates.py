"""Figures with 95% intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
TAIL = 0.025

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def wilson(right: int, total: int) -> Estimate:
    """Return a proportion with its Wilson score interval."""
    z = NormalDist().inv_cdf(1 - TAIL)
    centre = (right + z**2 / 2) / (total + z**2)
    half = z * math.sqrt(right * (total - right) / total + z**2 / 4) / (total + z**2)
    # At the ends, rounding would leave the value just outside its own interval.
    low = centre - half if right > 0 else 0.0
    high = centre + half if right < total else 1.0
    return Estimate(right / total, low, high)


def bootstrap(confusion: Counts, seed: int) -> tuple[Estimate, Estimate | None]:
    """Return macro-F1 and Cohen's kappa with percentile intervals.

    The matrix's last column counts abstentions. Drawing its cells from a multinomial is the same
    as drawing rows with replacement, and costs the same for any number of rows.
    """
    gold, predicted = np.nonzero(confusion)
    observed = confusion[gold, predicted]
    rows, labels = int(observed.sum()), len(confusion)
    rng = np.random.default_rng(abs(seed))

    def figures(cells: Counts) -> tuple[float, float]:
        right = np.bincount(gold, cells * (gold == predicted), labels)
        in_gold = np.bincount(gold, cells, labels)
        in_predicted = np.bincount(predicted, cells, labels)[:labels]
        mentions = in_gold + in_predicted
        macro_f1 = np.mean(2 * right[mentions > 0] / mentions[mentions > 0])
        chance = in_gold @ in_predicted / rows**2
        kappa = (right.sum() / rows - chance) / (1 - chance) if chance < 1 else math.nan
        return float(macro_f1), float(kappa)

    macro_f1, kappa = figures(observed)
    draws = np.array([figures(rng.multinomial(rows, observed / rows)) for _ in range(RESAMPLES)])
    return (
        percentile(macro_f1, draws[:, 0]),
        None if math.isnan(kappa) else percentile(kappa, draws[:, 1]),
    )


def percentile(value: float, draws: NDArray[np.float64]) -> Estimate:
    low, high = np.nanquantile(draws, [TAIL, 1 - TAIL])
    return Estimate(value, float(low), float(high))
