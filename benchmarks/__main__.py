"""Run one benchmark, print its rows, and keep them in benchmarks/results."""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from benchmarks import engine, generation, kinds, robustness, speed

# Any other module here with a function `run` is a benchmark too.
BENCHMARKS = {
    "speed": speed.standard,
    "fast": speed.fast,
    "scaling": speed.scaling,
    "lopsided": robustness.lopsided,
    "conditions": robustness.conditions,
    "seeds": robustness.seeds,
    "strays": robustness.strays,
    "codebooks": robustness.codebooks,
    "multi-label": kinds.multi_label,
    "generation-speed": generation.speed,
    "limit": engine.limit,
    "precision": engine.precision,
    "paper": engine.paper,
}

parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("benchmark", nargs="?", default="speed")
parser.add_argument("--data", type=Path, required=True, help="holds tasks.json, tasks/ and corpus/")
parser.add_argument("--tasks", nargs="+", help="only these tasks")
parser.add_argument("--quality", default="standard", help="for the accuracy benchmark")
options = parser.parse_args()
(BENCHMARKS.get(options.benchmark) or import_module(f"benchmarks.{options.benchmark}").run)(options)
