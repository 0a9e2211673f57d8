"""The whole command, with loading and fitting, beside the peers in the same run."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

import zicl
from benchmarks import data
from benchmarks.peers import PEERS, kept_predictions, load_peer
from benchmarks.report import Report, accuracy, confidence_figures, macro_f1

STANDARD_TASKS = (*data.SHORT, "yelp")
# A peer is timed on a random sample of about this many characters, counted once for each label.
PEER_CHARACTERS = {"deberta": 60_000, "bart": 25_000}
LARGE_ROWS, CHECKED_ROWS = 50_000, 300


class Run(NamedTuple):
    predictions: list[str]
    confidences: list[float]
    seconds: float
    peak_mb: float


def seconds_for(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run_command(texts: Sequence[str], labels: Sequence[str], *options: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [sys.executable, "-m", "zicl", "classify", source, "-o", output, *options]
        command += [f"--label={label}" for label in labels]
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stderr=subprocess.PIPE)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        if process.returncode:
            raise SystemExit(process.stderr.read().decode())
        rows = data.read_lines(output)
        columns = ([row[name] for row in rows] for name in ("prediction", "confidence"))
        return Run(*columns, seconds, peak / 2**20)


def against_peers(run: Run, texts: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
    """Peers are timed loaded and warm, on a sample, and scaled to the file by what they read."""
    figures = {"rows": len(texts), "seconds": run.seconds, "peak_mb": run.peak_mb}
    figures["rows_a_second"] = len(texts) / run.seconds
    for name in PEERS:
        peer = load_peer(name)
        row_size = statistics.fmean(min(len(text), 1000) + 30 for text in texts) * len(labels)
        sample = random.Random(0).sample(texts, max(8, int(PEER_CHARACTERS[name] / row_size)))
        peer.predict(sample[:2], labels[:2])
        seconds = seconds_for(lambda: peer.predict(sample, labels))  # noqa: B023
        seconds *= peer.tokens_read(texts) / peer.tokens_read(sample)
        figures[f"{name}_rows_a_second"] = len(texts) / seconds
        figures[f"x_{name}"] = seconds / run.seconds
    return figures


def standard(options: Namespace) -> None:
    report = Report("speed_standard")
    for name in options.tasks or STANDARD_TASKS:
        task = data.load(options.data, name)
        run = run_command(task.texts, task.labels)
        checked = task.last(CHECKED_ROWS)
        plain = zicl.ZICLClassifier(task.labels, shortcuts=False).fit(task.texts)
        report.add(
            name,
            **against_peers(run, task.texts, task.labels),
            accuracy=accuracy(task.gold, run.predictions),
            macro_f1=macro_f1(task.gold, run.predictions),
            **confidence_figures(task.gold, run.predictions, run.confidences),
            last_rows=accuracy(checked.gold, run.predictions[-CHECKED_ROWS:]),
            **{
                f"last_rows_{peer}": accuracy(checked.gold, kept_predictions(peer, checked))
                for peer in PEERS
            },
            last_rows_without_shortcuts=accuracy(checked.gold, plain.predict(checked.texts)),
        )
    names = list(report.rows)
    report.add_mean("nine short tasks", data.SHORT)
    report.add_mean("all", names)


def fast(options: Namespace) -> None:
    report = Report("speed_fast")
    for name in options.tasks or data.LARGE_FILES:
        texts = data.large_file(options.data, name, LARGE_ROWS)
        checked = data.load(options.data, name).last(CHECKED_ROWS)
        run = run_command(texts, checked.labels, "--quality=fast")
        slow = zicl.ZICLClassifier(checked.labels).fit(texts)
        report.add(
            name,
            **against_peers(run, texts, checked.labels),
            accuracy=accuracy(checked.gold, run.predictions[-CHECKED_ROWS:]),
            standard_accuracy=accuracy(checked.gold, slow.predict(checked.texts)),
        )
    report.add_mean("all", list(report.rows))


def scaling(options: Namespace) -> None:
    """One text through a loaded classifier; ten times the rows; a hundred times the labels."""
    report = Report("scaling")
    bank = data.load(options.data, "banking77")
    for task in (data.load(options.data, "cr"), bank):
        labels = task.labels[:20]
        model = zicl.ZICLClassifier(labels).fit(task.texts[:-30])
        ours, theirs = (
            statistics.median(seconds_for(lambda: label([text])) for text in task.texts[-30:])  # noqa: B023
            for label in (model.predict, lambda texts: load_peer("deberta").predict(texts, labels))  # noqa: B023
        )
        row = f"one text, {len(labels)} labels"
        report.add(row, ms=1000 * ours, deberta_ms=1000 * theirs, x_deberta=theirs / ours)

    topics = [f"{label} ({place})" for place in range(13) for label in bank.labels]
    for count in (10, 1000):
        run = run_command(bank.texts, topics[:count])
        report.add(f"{count} labels", seconds=run.seconds, peak_mb=run.peak_mb)

    texts = data.large_file(options.data, "tweet", LARGE_ROWS)
    labels = data.load(options.data, "tweet").labels
    with tempfile.TemporaryDirectory() as saved:
        for quality, small in (("standard", 500), ("fast", LARGE_ROWS)):
            for count in (small, 10 * small):
                rows = [f"{texts[i % len(texts)]} {i // len(texts) or ''}" for i in range(count)]
                if quality == "standard":
                    run = run_command(rows, labels)
                else:
                    # Fitting costs the same at any size, so the student is fitted only once.
                    if count == small:
                        zicl.ZICLClassifier(labels, quality="fast").fit(rows[:1200]).save(saved)
                    run = run_command(rows, (), f"--load={saved}")
                report.add(f"{quality}, {count} rows", seconds=run.seconds, peak_mb=run.peak_mb)
