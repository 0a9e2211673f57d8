"""The accuracy that Lyu et al. (2023) published, in per cent."""

from zicl.reproduce.experiments import METHODS, Arm, planted

COVERED, UNCOVERED, ALL = "covered", "not covered", "all tasks"
MAIN_MODEL = "GPT-J"

_METHODS = ("no-demos", "random-inputs", "naive", "z-icl", "icl-gold", "icl-random")
# The mean over covered tasks, then over the others.
_MEANS = {
    ("GPT-J", "channel"): (
        (61.0, 60.7, 58.5, 65.8, 67.9, 67.4),
        (51.3, 62.9, 56.3, 67.7, 72.6, 71.5),
    ),
    ("GPT-J", "direct"): (
        (54.8, 59.4, 59.9, 61.6, 65.4, 63.2),
        (43.8, 56.1, 53.9, 64.8, 72.7, 68.6),
    ),
    ("GPT-NeoX", "channel"): (
        (43.7, 50.5, 55.1, 62.5, 65.9, 63.7),
        (48.1, 52.7, 55.1, 60.2, 72.1, 71.4),
    ),
    ("GPT-NeoX", "direct"): (
        (42.8, 58.9, 62.2, 65.4, 64.4, 63.3),
        (38.8, 63.5, 59.8, 68.4, 73.5, 65.2),
    ),
    ("GPT-3, 5 tasks", "channel"): (
        (69.5, None, None, 73.4, 73.9, 72.3),
        (80.8, None, None, 82.4, 88.1, 84.8),
    ),
    ("GPT-3, 5 tasks", "direct"): (
        (72.7, None, None, 72.7, 79.3, 77.4),
        (73.2, None, None, 78.1, 94.2, 93.9),
    ),
}
_COVERED_TASKS = ("cr", "amazon", "amazon5", "yelp", "yelp5", "tweet")
TASKS = (*_COVERED_TASKS, "mr", "sst2", "sst5")
_BY_TASK = {
    ("channel", "no-demos"): (73.2, 86.1, 34.4, 88.0, 36.6, 47.6, 65.7, 66.3, 21.9),
    ("channel", "z-icl"): (80.1, 88.9, 46.5, 88.4, 44.2, 46.8, 81.9, 82.6, 38.7),
    ("direct", "no-demos"): (50.6, 87.3, 30.4, 92.3, 28.7, 39.5, 51.7, 52.9, 26.8),
    ("direct", "z-icl"): (78.8, 94.9, 38.5, 96.0, 40.8, 20.5, 81.0, 82.6, 30.9),
}
_COPIED = {"GPT-J": (90.8, 73.9), "GPT-NeoX": (94.2, 81.7)}
MODELS = tuple(dict.fromkeys(model for model, _ in _MEANS))


def published(arm: Arm, inference: str, model: str = MAIN_MODEL) -> dict[str, float]:
    """The paper's figures for an arm, by task and by group of tasks."""
    copies = (planted("right", True), planted("wrong", True))
    if arm in copies and inference == "channel" and model in _COPIED:
        return {"cr": _COPIED[model][copies.index(arm)]}
    if arm.method not in _METHODS or arm != METHODS[arm.method]:
        return {}
    covered, uncovered = (row[_METHODS.index(arm.method)] for row in _MEANS[model, inference])
    if covered is None or uncovered is None:
        return {}
    figures = {COVERED: covered, UNCOVERED: uncovered}
    if model == MAIN_MODEL:
        share = len(_COVERED_TASKS) / len(TASKS)
        figures[ALL] = share * covered + (1 - share) * uncovered
        figures |= dict(zip(TASKS, _BY_TASK.get((inference, arm.method), ()), strict=False))
    return figures
