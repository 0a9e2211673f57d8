"""A run's findings as plain data: what results.json holds and the report shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from zicl.evaluation.estimates import wilson
from zicl.models import Array
from zicl.reproduce.claims import Finding, findings
from zicl.reproduce.experiments import Arm, Experiment, Name
from zicl.reproduce.outcomes import Outcomes
from zicl.reproduce.published import ALL, COVERED, MODELS, UNCOVERED, published
from zicl.settings import INFERENCES

SETUP = ("model", "precision", "encoder", "corpus", "held-out domain", "k", "template")


@dataclass(frozen=True)
class Figure:
    """A mean over tasks and seeds, its deviation over seeds, and its 95% interval over rows."""

    mean: float
    deviation: float | None
    low: float
    high: float


@dataclass(frozen=True)
class Line:
    """One arm's figures, by task and by group of tasks. The published ones are in per cent."""

    series: str
    place: str
    figures: dict[str, Figure]
    published: dict[str, dict[str, float]]

    @property
    def name(self) -> str:
        return str(Name(self.series, self.place))


@dataclass(frozen=True)
class Table:
    inference: str
    tasks: list[str]
    groups: list[str]
    rows: dict[str, int]  # for each task
    seeds: list[int]
    lines: list[Line]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    measure: str
    axis: str
    paper_found: str
    tables: list[Table]


@dataclass(frozen=True)
class Leak:
    """How many of a task's evaluated texts occur in the corpus."""

    task: str
    evaluated: int
    in_corpus: int


@dataclass(frozen=True)
class Summary:
    setup: dict[str, object]
    findings: list[Finding]
    sections: list[Section]
    leaks: list[Leak]
    rows_with_server_notes: int


def summarise(outcomes: Outcomes) -> Summary:
    facts, sections = outcomes.facts, []
    for name, each in outcomes.experiments.items():
        tables = [_table(outcomes, name, each, inference) for inference in INFERENCES]
        if filled := [table for table in tables if table.tasks]:
            sections.append(
                Section(name, each.title, each.measure, each.axis, each.published, filled)
            )
    evaluated: dict[str, int] = {}
    for cell, matches in outcomes.matches.items():
        evaluated[cell.task] = max(evaluated.get(cell.task, 0), len(matches))
    leaks = [
        Leak(task, rows, sum(row < rows for row in facts[f"leaks {task}"]))
        for task, rows in sorted(evaluated.items())
        if f"leaks {task}" in facts
    ]
    setup = {name: facts[name] for name in SETUP if name in facts}
    return Summary(setup, findings(outcomes), sections, leaks, outcomes.noted)


def _table(outcomes: Outcomes, name: str, experiment: Experiment, inference: str) -> Table:
    # For each arm, task and seed: the matches, on the rows that all of the task's arms have.
    matches: dict[Arm, dict[str, dict[int, Array]]] = {}
    rows: dict[str, int] = {}
    seeds: set[int] = set()
    for task in outcomes.tasks(name, inference):
        arms = [arm for arm in experiment.arms.values() if outcomes.has(task, inference, arm)]
        if by_seed := outcomes.paired(task, inference, arms):
            rows[task] = max(each.shape[1] for each in by_seed.values())
            seeds.update(by_seed)
            for i, arm in enumerate(arms):
                matches.setdefault(arm, {})[task] = {seed: x[i] for seed, x in by_seed.items()}
    tasks = list(rows)
    names = (COVERED, UNCOVERED, ALL) if experiment.by_coverage else (ALL,)
    groups = {group: members for group in names if (members := outcomes.group(tasks, group))}
    lines = []
    for (series, place), arm in experiment.arms.items():
        if own := matches.get(arm):
            columns = {task: [task] for task in tasks} | groups
            figures = {
                column: _figure([own[task] for task in members], arm.is_seeded)
                for column, members in columns.items()
                if all(task in own for task in members)
            }
            # The paper's figures for other experiments' tasks would not compare.
            models = MODELS if name in ("main", "copy-identical") else ()
            theirs = {x: found for x in models if (found := published(arm, inference, x))}
            lines.append(Line(series, place, figures, theirs))
    return Table(inference, tasks, list(groups), rows, sorted(seeds), lines)


def _figure(tasks: Sequence[Mapping[int, Array]], is_seeded: bool) -> Figure:
    mean = float(np.mean([np.mean([x.mean() for x in task.values()]) for task in tasks]))
    shared = set.intersection(*map(set, tasks))
    by_seed = [np.mean([task[seed].mean() for task in tasks]) for seed in sorted(shared)]
    deviation = float(np.std(by_seed, ddof=1)) if is_seeded and len(by_seed) > 1 else None
    rows = sum(max(map(len, task.values())) for task in tasks)
    interval = wilson(round(mean * rows), rows)
    return Figure(mean, deviation, min(mean, interval.low), max(mean, interval.high))
