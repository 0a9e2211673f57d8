"""The GPU path on a GPT-J-shaped model with random weights: `python -m benchmarks.gpu`."""

import random
import time
from collections.abc import Callable

import numpy as np
import torch
from transformers import AutoModelForCausalLM, GPTJConfig

from benchmarks.report import Report
from zicl.models import Group, Query, Scorer
from zicl.models.packing import split_trunk
from zicl.models.reference import ReferenceScorer
from zicl.models.transformers_network import scorer_for

DEMONSTRATION_TOKENS, TEXT_TOKENS, LABELS = 500, 30, 5


def _prompts(rows: int, shared: bool, channel: bool) -> list[Group]:
    rng = random.Random(0)

    def tokens(count: int) -> tuple[int, ...]:
        return tuple(rng.choices(range(50_000), k=count))

    block, groups = tokens(DEMONSTRATION_TOKENS), []
    for _ in range(rows):
        text, block = tokens(TEXT_TOKENS), block if shared else tokens(DEMONSTRATION_TOKENS)
        if channel:
            groups.append([Query((*block, label, *text), TEXT_TOKENS) for label in range(LABELS)])
        else:
            groups.append([Query((*block, *text, label), 1) for label in range(LABELS)])
    return list(groups)


def _rows_a_second(work: Callable[[int], object], rows: int) -> float:
    work(8)
    started = time.perf_counter()
    work(rows)  # results come back as arrays, so the device has finished
    return rows / (time.perf_counter() - started)


def main() -> None:
    report = Report("gpu", torch.cuda.get_device_name())
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(GPTJConfig(), dtype=torch.float32).eval()
    for dtype in (torch.float32, torch.bfloat16):
        packed, reference = scorer_for(model.to(dtype)), ReferenceScorer(model)
        for shared in (True, False):
            for channel in (False, True):
                groups = _prompts(2000 if shared else 200, shared, channel)

                def score(scorer: Scorer, rows: int) -> np.ndarray:
                    part = groups[:rows]  # noqa: B023
                    prefix, rest = split_trunk(part) if shared else ((), part)  # noqa: B023
                    return np.array(scorer.score(prefix, rest))

                error = np.abs(score(packed, 3) - score(reference, 3)).max() / groups[0][0].scored
                figures = {"error_a_token_x1000": 1000 * error}
                if dtype == torch.bfloat16:
                    ours = _rows_a_second(lambda rows: score(packed, rows), len(groups))  # noqa: B023
                    plain = _rows_a_second(lambda rows: score(reference, rows), 20)  # noqa: B023
                    figures |= {
                        "rows_a_second": ours,
                        "reference": plain,
                        "x_reference": ours / plain,
                    }
                blocks, inference = (
                    ("shared" if shared else "own"),
                    ("channel" if channel else "direct"),
                )
                report.add(f"{dtype}, {blocks} demonstrations, {inference}", **figures)


if __name__ == "__main__":
    main()
