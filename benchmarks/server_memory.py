"""The server's resident memory as it answers distinct texts, on the tests' tiny models."""

import tempfile
from argparse import Namespace
from pathlib import Path

from transformers import AutoModel

from benchmarks.data import large_file, load
from benchmarks.report import Report
from benchmarks.server import CLIENTS, send, server
from tests.conftest import save_tiny

REQUESTS, STEP = 10_000, 2000


def run(options: Namespace) -> None:
    report, labels = Report("server_memory"), load(options.data, "tweet").labels
    texts = large_file(options.data, "tweet", REQUESTS)
    with tempfile.TemporaryDirectory() as folder:
        model = save_tiny(Path(folder, "model"), "llama")
        encoder = save_tiny(Path(folder, "encoder"), "bert", auto=AutoModel)
        with server("--model", model, "--encoder", encoder) as (port, process):
            for start in range(0, REQUESTS, STEP):
                send(port, texts[start : start + STEP], CLIENTS, labels=labels)
                report.add(f"{start + STEP} requests", megabytes=process.memory_info().rss / 1e6)
