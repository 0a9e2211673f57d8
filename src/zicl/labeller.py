"""A task with a fitted method: what the estimator and the command line both drive."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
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
from zicl.models import Array
from zicl.models.loading import LanguageModel, load_model
from zicl.paper import PaperFit, PaperMethod, check_sources, fit_paper, open_corpus
from zicl.results import Explanation, Judgement, Method, Result
from zicl.sampling import as_text, draw
from zicl.settings import Settings
from zicl.task import Task

SAMPLE_SIZES = {"fast": 12_000, "standard": 2000, "best": 2000}
MAX_EXAMPLES = 2000
HARDWARE = ("device", "dtype", "load_args")
# Repeated texts are scored once, in a memory of at most this many texts and scores.
REMEMBERED_TEXTS, REMEMBERED_SCORES = 100_000, 4_000_000


@dataclass
class Labeller:
    task: Task
    settings: Settings
    fitted: AutoFit | FastFit | PaperFit
    example_keys: Sequence[str]  # hashes of the texts whose labels were given
    index: Index | None = None

    def __post_init__(self) -> None:
        self._memory: dict[bytes, tuple[Array, float, str]] = {}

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
        sample = draw(texts, SAMPLE_SIZES[settings.quality], settings.seed)
        model = _load(settings)
        if model.reference:
            settings = replace(settings, model=model.reference)
        keys = [_key(text).hex() for text, _ in labelled]
        if settings.method != "auto":
            fitted = fit_paper(task, settings, model, labelled)
            index = open_corpus(settings) if settings.corpus else None
            paper = PaperMethod(fitted, settings, model, index)
            return cls(task, settings, fitted, keys, index)._using(paper)
        teacher, seen, judgement = fit_auto(task, settings, model, sample, labelled)
        if settings.quality == "fast" and len(sample.texts) >= MIN_ROWS:
            taught = set(seen)
            unseen = [text for text in sample.texts if text not in taught]
            student = fit_fast(teacher, seen + unseen, judgement)
            return cls(task, settings, student.fit, keys)._using(student)
        labeller = cls(task, settings, teacher.fit, keys)._using(teacher)
        labeller._remember(seen, judgement)
        return labeller

    def label(self, texts: Iterable[object], min_confidence: float = 0.0) -> list[Result]:
        decider = Decider(self.task, min_confidence)
        clean = [as_text(text) for text in texts]
        known = {text: self._memory.get(_key(text)) for text in clean if text}
        if new := [text for text, entry in known.items() if entry is None]:
            known.update(zip(new, self._remember(new, self.method.judge(new)), strict=True))
        return [
            decider.decide(*entry) if (entry := known.get(t)) else decider.blank() for t in clean
        ]

    def explain(self, text: object, min_confidence: float = 0.0) -> Explanation:
        if not (clean := as_text(text)):
            raise ZiclError("The text is blank, so there is nothing to explain.")
        return Explanation(self.label([clean], min_confidence)[0], *self.method.show(clean))

    def was_example(self, text: str) -> bool:
        return _key(as_text(text)).hex() in self._example_set

    @cached_property
    def _example_set(self) -> frozenset[str]:
        return frozenset(self.example_keys)

    @cached_property
    def method(self) -> Method:
        if isinstance(self.fitted, FastFit):
            return FastMethod(self.fitted)
        if isinstance(self.fitted, AutoFit):
            return AutoMethod.restore(self.fitted, self.settings, _load(self.settings))
        return PaperMethod(self.fitted, self.settings, _load(self.settings), self.index)

    def save(self, folder: Path, min_confidence: float) -> None:
        parts = (self.task, self.settings, self.fitted, self.example_keys)
        storage.save(folder, storage.Saved(*parts, min_confidence), self.index)

    @classmethod
    def load(cls, folder: Path, **hardware: Any) -> tuple["Labeller", float]:
        """The labeller and its minimum confidence. `hardware` may set device, dtype, load_args."""
        if unknown := sorted(hardware.keys() - set(HARDWARE)):
            raise ZiclError(f"A saved classifier's {unknown[0]} is fixed; fit anew to change it.")
        task, settings, fitted, keys, min_confidence = storage.load(folder)
        index = open_corpus(settings) if settings.corpus else None
        return cls(task, replace(settings, **hardware), fitted, keys, index), min_confidence

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the models, which are loaded again on first use."""
        return Labeller, (self.task, self.settings, self.fitted, self.example_keys, self.index)

    def _using(self, method: Method) -> "Labeller":
        self.method = method
        return self

    def _remember(
        self, texts: Sequence[str], judgement: Judgement
    ) -> list[tuple[Array, float, str]]:
        entries = list(
            zip(judgement.probabilities, judgement.trust.tolist(), judgement.notes, strict=True)
        )
        if len(self._memory) > min(REMEMBERED_TEXTS, REMEMBERED_SCORES // len(self.task.labels)):
            self._memory.clear()
        self._memory.update(zip(map(_key, texts), entries, strict=True))
        return entries


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _load(settings: Settings) -> LanguageModel:
    return load_model(
        settings.chosen_model, settings.device, settings.chosen_dtype, settings.load_args
    )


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
