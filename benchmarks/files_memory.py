"""The memory that reading and writing a million rows take, in each format."""

from argparse import Namespace

from benchmarks import data
from benchmarks.files import TASK, Export, copy_through
from benchmarks.report import Report

ROWS = 1_000_000
# TSV, gzip and JSON Lines go through the same readers and writers as these.
FORMATS = ("csv", "json", "parquet", "xlsx")


def run(options: Namespace) -> None:
    report = Report("files_memory")
    export = Export(data.large_file(options.data, TASK, ROWS // 10), ROWS)
    for suffix in FORMATS:
        report.add(f"{suffix}, {ROWS} rows", peak_mb=copy_through(export, suffix)[1])
