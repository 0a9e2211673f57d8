import numpy as np
import pytest
from conftest import reviews

from zicl import review
from zicl.labeller import Labeller
from zicl.settings import Settings
from zicl.task import Task


def variance_left(likeness, doubt, picked):
    """The doubt-weighted variance of a Gaussian process that has seen the picked rows."""
    seen = likeness[np.ix_(picked, picked)] + review.NOISE * np.eye(len(picked))
    explained = likeness[:, picked] @ np.linalg.solve(seen, likeness[picked])
    return doubt @ (likeness - explained).diagonal()


def test_each_pick_is_the_one_that_leaves_the_least_variance():
    rng = np.random.default_rng(0)
    features, doubt = rng.normal(size=(25, 6)), rng.random(25)
    likeness, expected = features @ features.T, []
    for _ in range(10):
        others = [row for row in range(25) if row not in expected]
        expected.append(min(others, key=lambda x: variance_left(likeness, doubt, [*expected, x])))
    assert review.most_telling(likeness, doubt, 10) == expected


def test_picks_spread_over_doubtful_groups_and_pass_over_sure_rows_and_loners():
    groups = np.repeat([0, 1, 2, 3], [10, 10, 10, 1])
    likeness = (groups[:, None] == groups).astype(float)
    doubt = np.array([0.9, 0.02, 0.6, 1.0])[groups]
    assert groups[review.most_telling(likeness, doubt, 2)].tolist() == [0, 2]


@pytest.mark.parametrize("method", ["auto", "no-demos"])
def test_suggestions_are_distinct_and_ignore_the_order_of_rows(tiny, method):
    texts = [text for text, _ in reviews(12)]
    labeller = Labeller.fit(Task.build(["bad", "good"]), Settings(method=method, **tiny), texts)
    scored = {text: x.scores for text, x in zip(texts, labeller.label(texts), strict=True)}
    order = review.suggest(labeller, scored)
    assert sorted(order) == sorted(texts)
    assert review.suggest(labeller, dict(reversed(scored.items())), 5) == order[:5]
    assert review.suggest(labeller, {}) == []
