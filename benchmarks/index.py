"""The index: its speed of building, its search at ten million sentences, recall and coverage."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import Report
from zicl.corpus import Index
from zicl.settings import SMALL_ENCODER

PEER_SENTENCES = 5000


def building(corpus: Path, folder: Path) -> None:
    """The whole command on the whole corpus, against `encode` alone on a sample of sentences."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "zicl", "index", "build", corpus, "-o", folder]
    subprocess.run(command, check=True)
    seconds, index, report = time.perf_counter() - started, Index.load(folder), Report("index_build")
    ours = len(index) / seconds
    report.add("zicl index build", sentences=len(index), seconds=seconds, a_second=ours)

    from sentence_transformers import SentenceTransformer

    sample = [index.sentences[i] for i in index.sample(PEER_SENTENCES, random.Random(0))]
    model = SentenceTransformer(SMALL_ENCODER, revision=index.encoder_name.partition("@")[2])
    model.encode(sample[:64])
    started = time.perf_counter()
    theirs = model.encode(sample)
    seconds = time.perf_counter() - started
    peer = len(sample) / seconds
    report.add("sentence-transformers", sentences=len(sample), seconds=seconds, a_second=peer)
    vectors = index.vectors_of(index.sample(PEER_SENTENCES, random.Random(0)))
    report.add("compared", x_peer=ours / peer, least_cosine=(theirs * vectors).sum(1).min())
