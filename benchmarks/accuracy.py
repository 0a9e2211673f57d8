"""Accuracy with nothing but label names, beside the peers."""

from argparse import Namespace

import numpy as np

import zicl
from benchmarks import data
from benchmarks.peers import kept_predictions
from benchmarks.report import Report, accuracy, macro_f1

ROWS = 300
# BART pays a pass a label, so on long texts with many labels it gets the last 100 rows only.
SLOW_FOR_BART = ("dbpedia", "bbc", "complaints", "yelp5", "amazon5")
WITHOUT_PEERS = ("banking77", "gnad_de")


def run(options: Namespace) -> None:
    report = Report(f"accuracy_{options.quality}")
    names = options.tasks or [*data.UP_TO_14_LABELS, *WITHOUT_PEERS]
    for name in names:
        whole = data.load(options.data, name)
        # 77 labels need more than four rows each to learn from, so that file is read whole.
        task = whole if name == "banking77" else whole.last(ROWS)
        results = zicl.classify(task.texts, task.labels, quality=options.quality)
        predicted = [result.label for result in results]
        right = np.array(predicted) == np.array(task.gold)
        figures = {
            "accuracy": accuracy(task.gold, predicted),
            "macro_f1": macro_f1(task.gold, predicted),
        }
        for peer in () if name in WITHOUT_PEERS else ("deberta", "bart"):
            shared = task.last(100 if peer == "bart" and name in SLOW_FOR_BART else ROWS)
            theirs = kept_predictions(peer, shared)
            figures[peer] = accuracy(shared.gold, theirs)
            figures[f"{peer}_macro_f1"] = macro_f1(shared.gold, theirs)
            figures[f"over_{peer}"] = 100 * right[-len(theirs) :].mean() - figures[peer]
        report.add(name, **figures)
    report.add_mean("nine short tasks", data.SHORT)
    report.add_mean("unseen by deberta", data.UNSEEN)
    report.add_mean("the others", [n for n in data.UP_TO_14_LABELS if n not in data.UNSEEN])
    report.add_mean("up to 14 labels", data.UP_TO_14_LABELS)
