"""What reviewing 100 rows gains, with the gold labels standing in for a person's corrections."""

from argparse import Namespace

from benchmarks import data
from benchmarks.report import Report, accuracy
from zicl.labeller import Labeller
from zicl.review import suggest
from zicl.sampling import draw
from zicl.settings import Settings
from zicl.task import Task

TASKS = ("sst5", "tweet", "tweet_emotion", "agnews", "trec", "financial_phrasebank")
FILE_ROWS, FURTHER_ROWS, REVIEWED = 400, 200, 100


def run(options: Namespace) -> None:
    report = Report("review")
    for name in options.tasks or TASKS:
        report.add(name, **_measure(data.load(options.data, name).last(FURTHER_ROWS + FILE_ROWS)))
    report.add_mean("mean", list(report.rows))


def _measure(rows: data.Dataset) -> dict[str, float]:
    """Accuracy before and after a refit, on three sets of rows.

    `rest` is the file's unreviewed rows, which differ with the choice: if it takes the hard rows,
    few errors are left to fix. `further` rows are the same for both choices, and stand for the
    bulk of a large file. `file` counts the reviewed rows as right, as the download has them.
    """
    task, gold = Task.build(rows.labels), dict(zip(rows.texts, rows.gold, strict=True))
    further, file = rows.texts[:FURTHER_ROWS], rows.texts[FURTHER_ROWS:]

    def score(labeller: Labeller, texts: list[str]) -> float:
        return accuracy([gold[text] for text in texts], [x.label for x in labeller.label(texts)])

    first = Labeller.fit(task, Settings(), file)
    scored = {text: x.scores for text, x in zip(file, first.label(file), strict=True)}
    choices = {
        "suggested": suggest(first, scored, REVIEWED),
        "random": draw(file, REVIEWED, 1).texts,
    }
    figures = {"file_before": score(first, file), "further_before": score(first, further)}
    for name, reviewed in choices.items():
        refitted = Labeller.fit(task, Settings(), file, [(text, gold[text]) for text in reviewed])
        rest = [text for text in file if text not in reviewed]
        unseen = score(refitted, rest)
        figures |= {
            f"{name}_wrong": 100 - score(first, reviewed),
            f"{name}_rest_before": score(first, rest),
            f"{name}_rest": unseen,
            f"{name}_further": score(refitted, further),
            f"{name}_file": 100 - (100 - unseen) * len(rest) / len(file),
        }
    return figures
