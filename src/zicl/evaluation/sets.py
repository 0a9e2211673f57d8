"""Figures for answers that are not one label from a fixed list: sets of labels, and free text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from zicl.evaluation.estimates import RESAMPLES, Estimate, percentile, wilson
from zicl.evaluation.metrics import LabelScores


@dataclass(frozen=True)
class MatchReport:
    """How often the answer is the gold one. An abstention counts as wrong."""

    rows: int
    accuracy: Estimate
    abstained: int


@dataclass(frozen=True)
class SetReport(MatchReport):
    """`accuracy` is the share of rows whose whole set is right. An abstention gives no label."""

    micro_f1: Estimate
    macro_f1: Estimate
    per_label: dict[str, LabelScores]


def evaluate_matches(gold: Sequence[object], predicted: Sequence[object]) -> MatchReport:
    right = sum(a == b for a, b in zip(gold, predicted, strict=True))
    return MatchReport(len(gold), wilson(right, len(gold)), sum(x is None for x in predicted))


def evaluate_sets(
    gold: Sequence[Collection[str]],
    predicted: Sequence[Collection[str] | None],
    labels: Sequence[str],
    seed: int = 0,
) -> SetReport:
    """Macro-F1 averages over the labels that occur. Both F1s have bootstrap intervals."""
    wanted, given = (
        np.array([[label in (row or ()) for label in labels] for row in rows], bool)
        for rows in (gold, predicted)
    )
    # Alike rows are drawn together, so that a large file costs little more than a small one.
    patterns, counts = np.unique(np.hstack([wanted, given]), axis=0, return_counts=True)
    first, second = np.hsplit(patterns.astype(float), 2)
    cells = np.hstack([2 * first * second, first + second])
    rng = np.random.default_rng(abs(seed))
    draws = (rng.multinomial(len(gold), counts / len(gold)) for _ in range(RESAMPLES))
    hits, mentions = np.hsplit(np.array([each @ cells for each in chain([counts], draws)]), 2)
    micro = hits.sum(1) / np.maximum(mentions.sum(1), 1)
    macro = (hits / np.maximum(mentions, 1)).sum(1) / np.maximum((mentions > 0).sum(1), 1)
    per_label = {}
    for label, truth, guess in zip(labels, wanted.T, given.T, strict=True):
        *ratios, _ = precision_recall_fscore_support(
            truth, guess, average="binary", zero_division=0
        )
        precision, recall, f1 = map(float, ratios)
        per_label[label] = LabelScores(precision, recall, f1, int(truth.sum()))
    whole = evaluate_matches(list(map(set, gold)), [x if x is None else set(x) for x in predicted])
    return SetReport(
        **vars(whole),
        micro_f1=percentile(float(micro[0]), micro[1:]),
        macro_f1=percentile(float(macro[0]), macro[1:]),
        per_label=per_label,
    )
