"""The share of a `--quality fast` job that reading and writing take, in each format."""

import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

import psutil

from benchmarks import data
from benchmarks.report import Report
from benchmarks.speed import run_command
from zicl.tables import Table, open_writer
from zicl.tables.cells import Row

FORMATS = ("csv", "tsv", "jsonl", "json", "txt", "csv.gz", "parquet", "xlsx")
SIZES = (1000, 100_000)
# Short texts make the job quick, and so the files' share large.
TASK = "tweet"


class Export:
    """An id, a date and a distinct text in each row."""

    def __init__(self, texts: Sequence[str], count: int) -> None:
        self.columns = self.header = ["id", "day", "text"]
        self._texts, self._count = texts, count

    def rows(self) -> Iterator[Row]:
        for number in range(self._count):
            lap, place = divmod(number, len(self._texts))
            day = date(2026, 1, 1) + timedelta(number % 365)
            yield {"id": number, "day": day, "text": f"{self._texts[place]} {lap or ''}".strip()}

    def notes(self) -> list[str]:
        return []


def copy_through(export: Export, suffix: str) -> tuple[float, float]:
    """The seconds and peak megabytes of a fresh process that does a job's file work."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
        hidden = ["id", "day"] if suffix == "txt" else []
        with open_writer(source, Table("export", export), {}, hidden=hidden, exact=True) as writer:
            for row in export.rows():
                writer.write(row, {})
        command = [sys.executable, "-m", "benchmarks.copy_table", source, output]
        process, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        return float(process.stdout.read()), peak / 2**20


def run(options: Namespace) -> None:
    report = Report("files")
    labels = data.load(options.data, TASK).labels
    texts = data.large_file(options.data, TASK, max(SIZES))
    for size in SIZES:
        export = Export(texts, size)
        job = run_command([row["text"] for row in export.rows()], labels, "--quality=fast").seconds
        report.add(f"fast job, {size} rows", seconds=job)
        for suffix in FORMATS:
            seconds, peak = copy_through(export, suffix)
            figures = {"seconds": seconds, "percent": 100 * seconds / job, "peak_mb": peak}
            report.add(f"{suffix}, {size} rows", **figures)
