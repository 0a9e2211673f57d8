"""Exact inner-product search in bounded memory."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Ids = NDArray[np.int64]

QUERY_BLOCK = 256
CORPUS_BLOCK = 4096
# Scores are compared at the precision of float32, but summed in float64, so that the rounding
# of a matrix product, which changes with the shape of the batch, does not reorder the hits.
SCORE_STEPS = 2**24


def nearest(queries: Vectors, vectors: Vectors, candidates: Ids, k: int) -> Ids:
    """Return the k best candidate rows of `vectors` for each query; ties go to the lower row."""
    k = min(k, len(candidates))
    hits = np.empty((len(queries), k), dtype=np.int64)
    if k > 0:
        for start in range(0, len(queries), QUERY_BLOCK):
            block = slice(start, start + QUERY_BLOCK)
            hits[block] = _scan(queries[block].astype(np.float64), vectors, candidates, k)
    return hits


def _scan(queries: NDArray[np.float64], vectors: Vectors, candidates: Ids, k: int) -> Ids:
    best = np.empty((len(queries), 0), dtype=np.int64)
    for start in range(0, len(candidates), CORPUS_BLOCK):
        rows = candidates[start : start + CORPUS_BLOCK]
        scores = np.rint(queries @ vectors[rows].astype(np.float64).T * SCORE_STEPS)
        # One integer holds both score and row, so that even a partial sort breaks ties by row.
        best = np.hstack([best, rows - scores.astype(np.int64) * len(vectors)])
        if best.shape[1] > k:
            best = np.partition(best, k - 1, axis=1)[:, :k]
    return np.sort(best, axis=1) % len(vectors)
