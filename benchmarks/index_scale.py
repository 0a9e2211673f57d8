"""Open and search an index of ten million synthetic vectors. It needs Linux and 13 GB of disk."""

import os
import re
import tempfile
import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from zicl.corpus import Index, clusters
from zicl.corpus.draft import Draft, writing
from zicl.corpus.search import nearest, quantise
from zicl.corpus.storage import SENTENCE, Manifest

SIZE, WIDTH, TOPICS, BLOCK = 10_000_000, 384, 20_000, 20_000
QUERIES, COLD_QUERIES = 200, 20
TEXT_BYTES, DOCUMENT_SENTENCES = 100, 4


def run(_: Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch))
        measure(Path(scratch))


def prepare(scratch: Path, size: int = SIZE) -> None:
    """Each vector is one of 20,000 topics, of uneven sizes, plus as much noise again."""
    rng = np.random.default_rng(0)
    topics = rng.standard_normal((TOPICS, WIDTH), np.float32)
    weights = rng.lognormal(0, 1, TOPICS)

    def draw(count: int) -> np.ndarray:
        vectors = rng.standard_normal((count, WIDTH), np.float32)
        vectors += topics[rng.choice(TOPICS, count, p=weights / weights.sum())]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    with writing(scratch / "index"):
        sources = [("synthetic", "synthetic")]
        draft = Draft(
            scratch / "index", Manifest("none", WIDTH, size // DOCUMENT_SENTENCES, sources)
        )
        for first in range(0, size, BLOCK):
            ids, records = np.arange(first, first + BLOCK), np.zeros(BLOCK, SENTENCE)
            records["end"], records["document"] = (ids + 1) * TEXT_BYTES, ids // DOCUMENT_SENTENCES
            records["neighbour"] = np.where(ids % DOCUMENT_SENTENCES, ids - 1, ids + 1)
            draft.append("text", np.full(BLOCK * TEXT_BYTES, ord("x"), np.uint8))
            draft.append("sentences", records)
            draft.append("vectors", quantise(draw(BLOCK)))
        started = time.process_time()
        clusters.arrange(draft, lambda _: None)
        seconds = time.process_time() - started
        draft.publish()
    queries = draw(QUERIES)
    exact = nearest(quantise(queries), draft.read("vectors"), np.arange(size), 16).ids
    np.savez(scratch / "expected.npz", queries=queries, exact=exact, seconds=seconds)


def measure(scratch: Path) -> None:
    from benchmarks.report import Report  # imports torch, which the searching process must not

    report, folder = Report("index_scale"), scratch / "index"
    with np.load(scratch / "expected.npz") as saved:
        queries, exact, seconds = saved["queries"], saved["exact"], saved["seconds"]
    size = sum(file.stat().st_size for file in folder.iterdir())
    report.add("index", sentences=len(Index.load(folder)), gb=size / 1e9, cluster_core_s=seconds)
    # The first pass reads from disk what the second then finds in the system's cache.
    for name, count in (("from disk", COLD_QUERIES), ("warming", QUERIES), ("cached", QUERIES)):
        if name == "from disk":
            _forget(folder)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            figures, found = fresh.submit(_search, folder, queries[:count]).result()
        report.add(
            name, queries=count, **figures, percent_found=percent_found(exact[:count], found)
        )


def percent_found(exact: np.ndarray, found: np.ndarray) -> float:
    return 100 * np.mean([np.isin(a, b).mean() for a, b in zip(exact, found, strict=True)])


def _search(folder: Path, queries: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """One query at a time, as z-icl does it: search, then read each hit's neighbour."""
    started = time.perf_counter()
    index = Index.load(folder)
    opened = time.perf_counter()
    assert index.has_neighbours
    ready, found = time.perf_counter(), []
    for query in queries:
        found.append(index.search(query[None], 16, with_neighbour=True)[0])
        assert all(index.sentences[index.neighbour(i)] for i in found[-1])
    seconds = time.perf_counter() - ready
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return {
        "open_ms": 1000 * (opened - started),
        "neighbour_mask_ms": 1000 * (ready - opened),
        "query_ms": 1000 * seconds / len(queries),
        "peak_mb": int(peak[1]) / 1024,
    }, np.array(found)


def _forget(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
