"""What Ray costs: one whole command in one process, and on a local cluster with the same cores."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import data
from benchmarks.report import Report, accuracy
from benchmarks.speed import seconds_for

TASK, ROWS = "tweet", 14_000


def run(options: Namespace) -> None:
    report, labels = Report("cluster"), data.load(options.data, TASK).labels
    with tempfile.TemporaryDirectory() as scratch:
        source, file, parts = (Path(scratch, x) for x in ("in.parquet", "out.parquet", "out"))
        texts = data.large_file(options.data, TASK, ROWS)
        pq.write_table(pa.table({"text": texts}), source)

        def seconds(*more: str | Path) -> float:
            command = [
                sys.executable,
                "-m",
                "zicl",
                "classify",
                source,
                "--labels",
                ",".join(labels),
            ]
            return seconds_for(lambda: subprocess.run([*command, *more], check=True))

        alone = seconds("-o", file)
        report.add("one process", rows=len(texts), seconds=alone)
        on_ray = seconds("-o", parts, "--ray", "local")
        expected, found = pq.read_table(file), pq.read_table(parts).sort_by("row_id")
        report.add(
            "on Ray",
            rows=len(found),
            seconds=on_ray,
            cost_percent=100 * (on_ray / alone - 1),
            same_percent=accuracy(*(x["prediction"].to_pylist() for x in (expected, found))),
            steady_rows_a_core_second=steady_rate(parts) / os.cpu_count(),
        )


def steady_rate(parts: Path) -> float:
    """Rows a second while all workers are busy, by when the middle parts were written."""
    written = sorted(
        (x.stat().st_mtime, pq.read_metadata(x).num_rows) for x in parts.glob("part-*")
    )
    edge = len(written) // 8
    middle = written[edge : len(written) - edge]
    return sum(rows for _, rows in middle[1:]) / (middle[-1][0] - middle[0][0])
