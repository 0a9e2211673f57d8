"""Several labels, pairs and choices: the default, no-demos, and deberta where it applies."""

import json
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

import zicl
from benchmarks import data
from benchmarks.peers import HYPOTHESIS, load_peer
from benchmarks.report import Report, accuracy

ROWS = 300
# What is set beside each default. Pseudo-demonstrations are off by default in these two kinds.
VARIANTS = {"default": {}, "no_demos": {"method": "no-demos"}, "pseudo_demos": {"k": 6}}


def load(folder: Path, name: str) -> tuple[list[dict[str, Any]], list[str]]:
    labels = json.loads((folder / "tasks.json").read_text("utf-8"))[name]["labels"]
    return data.read_lines(folder / "tasks" / f"{name}.jsonl")[-ROWS:], labels


def run(options: Namespace) -> None:
    """Accuracy on copa and rte."""
    report = Report(f"kinds_{options.quality}")
    for name, second in (("copa", "choices"), ("rte", "text_pair")):
        if options.tasks and name not in options.tasks:
            continue
        rows, labels = load(options.data, name)
        items, gold = [(row["text"], row[second]) for row in rows], [row["label"] for row in rows]
        figures = {}
        for variant, settings in VARIANTS.items():
            if variant != "pseudo_demos" or options.quality == "standard":
                results = zicl.classify(items, labels or None, quality=options.quality, **settings)
                figures[variant] = accuracy(gold, [result.label for result in results])
                report.add(name, **figures)
        if options.quality == "standard":
            report.add(name, **figures, deberta=accuracy(gold, _deberta(items, labels)))


def multi_label(options: Namespace) -> None:
    """F1 and speed on goemotions. Loading and fitting count."""
    report, (rows, labels) = Report("multi_label"), load(options.data, "goemotions")
    texts = [row["text"] for row in rows]
    gold = np.array([[label in row["labels"] for label in labels] for row in rows])

    def ours(**settings: Any) -> np.ndarray:
        results = zicl.classify(texts, labels, multi_label=True, **settings)
        return np.array([[label in result.labels for label in labels] for result in results])

    def theirs() -> np.ndarray:
        pairs = [(text, HYPOTHESIS.format(label)) for text in texts for label in labels]
        return load_peer("deberta").entailed(pairs).reshape(gold.shape) > 0.5

    systems = {"default": ours, "deberta": theirs, "no-demos": lambda: ours(method="no-demos")}
    for name in options.tasks or systems:
        started = time.perf_counter()
        predicted = systems[name]()
        report.add(
            name,
            seconds=time.perf_counter() - started,
            micro_f1=100 * f1_score(gold, predicted, average="micro"),
            macro_f1=100 * f1_score(gold, predicted, average="macro", zero_division=0),
            labels_a_row=predicted.sum(1).mean(),
        )


def _deberta(items: Sequence[tuple[str, Any]], labels: Sequence[str]) -> list[str]:
    """A pair is a premise and a hypothesis; so is a text with each of its options."""
    peer = load_peer("deberta")
    if labels:
        return [labels[0] if chance > 0.5 else labels[1] for chance in peer.entailed(items)]
    chances = iter(peer.entailed([(text, each) for text, options in items for each in options]))
    return [max(options, key=lambda _: next(chances)) for _, options in items]
