"""Compressed search for a large corpus: an inverted file of 8-bit vectors.

The vectors are grouped around k-means `centres`; `homes` gives each one's cluster. `members` holds
them in 8 bits, cluster after cluster, divided at `bounds`. A query scans the clusters nearest to
it, and the best members are scored again exactly.
"""

import math
from collections.abc import Callable

import numpy as np

from zicl.corpus.draft import Draft
from zicl.corpus.search import UNIT, Hits, nearest
from zicl.corpus.storage import Part, Store, blocks, part_types
from zicl.models import Array

EXACT_LIMIT = 500_000
TRAINING_A_CENTRE = 64
TRAINING_ROUNDS = 8
# Centres are trained again once the corpus has grown fourfold, and so wants twice as many.
REGROWTH = 2
MIN_SCANNED = 120_000
SCANNED_CLUSTERS = 40
SPARE_CANDIDATES = 32
ROWS_AT_ONCE = 2048


def arrange(draft: Draft, report: Callable[[int], None]) -> None:
    """Bring the clusters up to date with the vectors, if there are too many for exact search."""
    vectors = draft.read("vectors")
    if len(vectors) <= EXACT_LIMIT or draft.length("members") == len(vectors):
        return
    draft.drop("members", "bounds")
    report(0)
    if (wanted := math.isqrt(len(vectors))) >= REGROWTH * draft.length("centres"):
        draft.drop("centres", "homes")
        draft.append("centres", _train(vectors, wanted))
    centres = draft.read("centres")[:]
    for _, block in blocks(vectors, draft.length("homes")):
        draft.append("homes", _homes(block, centres))
        draft.checkpoint_if_due()
        report(draft.length("homes"))
    _write_members(draft)


def rows_to_scan(size: int) -> int:
    """A cluster has about the square root of the corpus's size."""
    return max(MIN_SCANNED, SCANNED_CLUSTERS * math.isqrt(size))


def search(store: Store, queries: Array, k: int, allowed: Array | None, size: int) -> Hits:
    """Search the `size` sentences that the mask `allowed` marks, each query on its own."""
    parts, k = store.parts, min(k, size)
    centres, bounds = parts["centres"][:], parts["bounds"][:].tolist()
    kept = 2 * k + SPARE_CANDIDATES
    budget = max(rows_to_scan(size), kept)
    hits = Hits(np.empty((len(queries), k), np.int64), np.empty((len(queries), k)))
    for row, query in enumerate(queries):
        direction = query.astype(np.float32)
        members, ids, scores, scanned = parts["members"][:], [], [], 0
        for cluster in np.argsort(-(centres @ direction)):
            block = members[bounds[cluster] : bounds[cluster + 1]]
            if allowed is not None:
                block = block.compress(allowed[block["id"]])
            for start in range(0, len(block), ROWS_AT_ONCE):
                some = block[start : start + ROWS_AT_ONCE]
                scores.append(some["code"].astype(np.float32) @ direction * some["scale"])
                ids.append(some["id"].copy())
            scanned += len(block)
            if scanned >= budget:
                break
        best = np.argpartition(-np.concatenate(scores), min(kept, scanned) - 1)[:kept]
        found = nearest(query[None], parts["vectors"], np.sort(np.concatenate(ids)[best]), k)
        hits.ids[row], hits.similarities[row] = found.ids[0], found.similarities[0]
    return hits


def _train(vectors: Part, count: int) -> Array:
    """Spherical k-means on a sample."""
    rng = np.random.default_rng(0)
    size = min(len(vectors), TRAINING_A_CENTRE * count)
    rows = np.sort(rng.choice(len(vectors), size, replace=False))
    pieces = np.array_split(rows, math.ceil(size / ROWS_AT_ONCE))
    sample = np.concatenate([vectors[piece] for piece in pieces])
    centres = sample[rng.choice(size, count, replace=False)].astype(np.float32) / UNIT
    for _ in range(TRAINING_ROUNDS):
        homes = _homes(sample, centres)
        order = np.argsort(homes, kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(homes, minlength=count))[:-1])
        # A centre that nothing chose moves to a random vector.
        sums = np.array(
            [sample[g if len(g) else rng.integers(size, size=1)].sum(0, "f4") for g in groups]
        )
        centres = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1)
    return np.asarray(centres, "<f4")


def _homes(vectors: Array, centres: Array) -> Array:
    homes = np.empty(len(vectors), "<i4")
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        homes[rows] = (vectors[rows].astype(np.float32) @ centres.T).argmax(1)
    return homes


def _write_members(draft: Draft) -> None:
    """A counting sort by cluster, from file to file."""
    homes, count = draft.read("homes"), draft.length("centres")
    sizes = np.sum([np.bincount(block, minlength=count) for _, block in blocks(homes)], axis=0)
    bounds = np.concatenate([[0], np.cumsum(sizes)]).astype("<i8")
    places, dtype = bounds.tolist(), part_types(draft.manifest.width)["members"]
    with draft.open("members") as file:
        for first, block in blocks(draft.read("vectors")):
            block_homes = homes[first : first + len(block)]
            order = np.argsort(block_homes, kind="stable")
            members = np.empty(len(block), dtype)
            members["id"] = first + order
            for start in range(0, len(block), ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                members["scale"][rows], members["code"][rows] = _compress(block[order[rows]])
            clusters, starts = np.unique(block_homes[order], return_index=True)
            for cluster, run in zip(clusters, np.split(members, starts[1:]), strict=True):
                file.seek(places[cluster] * dtype.itemsize)
                file.write(run.tobytes())
                places[cluster] += len(run)
    draft.manifest.lengths["members"] = len(homes)
    draft.append("bounds", bounds)


def _compress(vectors: Array) -> tuple[Array, Array]:
    scales = np.abs(vectors).max(1).clip(1).astype(np.float32) / 127
    return scales, np.rint(vectors / scales[:, None])
