"""A task with a fitted method: what the estimator and the command line both drive."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from zicl import storage
from zicl.auto.fast import MIN_ROWS, FastFit, FastMethod, fit_fast
from zicl.auto.fitting import fit_auto
from zicl.auto.method import AutoFit, AutoMethod
from zicl.corpus import Index
from zicl.decisions import Decider
from zicl.errors import ZiclError
from zicl.items import Item, Unusable, as_item, as_text
from zicl.models.loading import model_for
from zicl.paper import PaperFit, PaperMethod, check_sources, fit_paper, open_corpus
from zicl.results import Explanation, Method, Result, Verdict
from zicl.sampling import draw
from zicl.settings import Settings
from zicl.task import Task

SAMPLE_SIZES = {"fast": 12_000, "standard": 2000, "best": 2000}
MAX_EXAMPLES = 2000
HARDWARE = ("device", "dtype", "load_args", "server", "concurrency")
# Repeated texts are scored once, in a memory of at most this many texts and scores.
REMEMBERED_TEXTS, REMEMBERED_SCORES = 100_000, 1_000_000

Judge = Callable[[Sequence[Item]], Sequence[Verdict | Unusable]]


@dataclass
class Labeller:
    task: Task
    settings: Settings
    fitted: AutoFit | FastFit | PaperFit
    example_keys: Sequence[str]  # hashes of the texts whose labels were given
    precision: str  # of the language model during the fit
    index: Index | None = None

    def __post_init__(self) -> None:
        self._memory: dict[bytes, Verdict | Unusable] = {}

    @classmethod
    def fit(
        cls,
        task: Task,
        settings: Settings,
        texts: Iterable[object],
        examples: Iterable[tuple[object, object]] = (),
    ) -> "Labeller":
        """Settle everything from a sample of `texts` and any (text, label) `examples`."""
        labelled = _checked_examples(task, examples, settings.seed)
        if settings.method != "auto":
            check_sources(settings, labelled)
        items = (as_item(text, task.kind) for text in texts)
        usable: Iterable[Any] = (item for item in items if not isinstance(item, Unusable))
        sample = draw(usable, SAMPLE_SIZES[settings.quality], settings.seed)
        model = model_for(settings)
        if model.reference:
            settings = replace(settings, model=model.reference)
        keys = [_key(text).hex() for text, _ in labelled]
        if settings.method != "auto":
            fitted = fit_paper(task, settings, model, labelled)
            index = open_corpus(settings) if settings.corpus else None
            paper = PaperMethod(fitted, settings, model, index)
            return cls(task, settings, fitted, keys, model.precision, index)._using(paper)
        teacher, seen, verdicts = fit_auto(task, settings, model, sample, labelled)
        if settings.quality == "fast" and len(sample.texts) >= MIN_ROWS:
            taught = set(seen)
            unseen = [text for text in sample.texts if text not in taught]
            student = fit_fast(teacher, seen + unseen, verdicts)
            return cls(task, settings, student.fit, keys, model.precision)._using(student)
        labeller = cls(task, settings, teacher.fit, keys, model.precision)._using(teacher)
        labeller._remember(seen, verdicts)
        return labeller

    def label(
        self, rows: Iterable[object], min_confidence: float = 0.0, judge: Judge | None = None
    ) -> list[Result]:
        """A result for each text, (text, pair) or (text, choices).

        `judge` stands in for the method's own, to record its verdicts or play them back.
        """
        decider, judge = Decider(self.task, min_confidence), judge or self.method.judge
        items = [as_item(row, self.task.kind) for row in rows]
        known = {x: self._memory.get(_key(x)) for x in items if not isinstance(x, Unusable)}
        new = [item for item, verdict in known.items() if verdict is None]
        judged: dict[Item, Any] = dict(known)
        for start in range(0, len(new), self.batch_size):
            batch = new[start : start + self.batch_size]
            judged.update(zip(batch, self._remember(batch, judge(batch)), strict=True))
        return [decider.decide(x if isinstance(x, Unusable) else judged[x]) for x in items]

    def explain(self, row: object, min_confidence: float = 0.0) -> Explanation:
        if isinstance(item := as_item(row, self.task.kind), Unusable):
            raise ZiclError(f"There is nothing to explain: {item.note}.")
        return Explanation(self.label([row], min_confidence)[0], *self.method.show(item))

    def was_example(self, row: object) -> bool:
        item = as_item(row, self.task.kind)
        return not isinstance(item, Unusable) and _key(item).hex() in self._example_set

    @property
    def batch_size(self) -> int:
        return self.method.batch_size

    @cached_property
    def _example_set(self) -> frozenset[str]:
        return frozenset(self.example_keys)

    @cached_property
    def method(self) -> Method:
        if isinstance(self.fitted, FastFit):
            return FastMethod(self.fitted)
        if isinstance(self.fitted, AutoFit):
            return AutoMethod.restore(self.fitted, self.settings, model_for(self.settings))
        return PaperMethod(self.fitted, self.settings, model_for(self.settings), self.index)

    def save(self, folder: Path, min_confidence: float) -> None:
        parts = (self.task, self.settings, self.fitted, self.example_keys, self.precision)
        storage.save(folder, storage.Saved(*parts, min_confidence), self.index)

    @classmethod
    def load(cls, folder: Path, **hardware: Any) -> tuple["Labeller", float]:
        """The labeller and its minimum confidence. `hardware` may set device, dtype, load_args."""
        if unknown := sorted(hardware.keys() - set(HARDWARE)):
            raise ZiclError(f"A saved classifier's {unknown[0]} is fixed; fit anew to change it.")
        task, settings, fitted, keys, precision, min_confidence = storage.load(folder)
        index = open_corpus(settings) if settings.corpus else None
        settings = replace(settings, **hardware)
        return cls(task, settings, fitted, keys, precision, index), min_confidence

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the models, which are loaded again on first use."""
        return Labeller, tuple(getattr(self, field.name) for field in fields(self))

    def _using(self, method: Method) -> "Labeller":
        self.method = method
        return self

    def _remember(
        self, items: Sequence[Item], verdicts: Sequence[Verdict | Unusable]
    ) -> Sequence[Verdict | Unusable]:
        width = max(1, len(self.task.labels))
        if len(self._memory) > min(REMEMBERED_TEXTS, REMEMBERED_SCORES // width):
            self._memory.clear()
        self._memory.update(zip(map(_key, items), verdicts, strict=True))
        return verdicts


def _key(item: Item) -> bytes:
    return hashlib.blake2b(str(item).encode(), digest_size=16).digest()


def _checked_examples(
    task: Task, examples: Iterable[tuple[object, object]], seed: int
) -> list[tuple[str, str]]:
    """Examples with the labels spelled as the task has them, in an order set by the seed."""
    votes: dict[str, Counter[str]] = {}
    for pair in examples.items() if isinstance(examples, Mapping) else examples:
        if isinstance(pair, str) or len(pair) != 2:
            raise ZiclError("Give the examples as (text, label) pairs.")
        text, cell = map(as_text, pair)
        if text and cell:
            if (name := task.find(cell)) is None:
                raise ZiclError(
                    f"An example has the label {cell!r}, which is not one of the labels."
                )
            votes.setdefault(text, Counter())[name] += 1
    # A text that was labelled more than once gets its commonest label.
    return [
        (text, max(sorted(votes[text]), key=votes[text].__getitem__))
        for text in draw(votes, MAX_EXAMPLES, seed).texts
    ]
