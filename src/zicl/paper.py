"""The paper's methods as the authors ran them: no calibration, no student."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zicl.corpus import Index, is_index
from zicl.demonstrations import Demonstration, choose
from zicl.errors import ZiclError
from zicl.models import Group, Query
from zicl.models.encoder import load_encoder
from zicl.models.loading import LanguageModel
from zicl.models.packing import split_trunk
from zicl.numeric import softmax
from zicl.results import Verdict, Working, verdicts
from zicl.settings import SMALL_ENCODER, Settings
from zicl.synonyms import choose_synonyms
from zicl.task import Task

K = 16
EXAMPLE_TOKENS = 256
PROMPT_TOKENS = 1024
SEPARATOR = "\n\n\n"
RETRIEVING = ("z-icl", "naive")


@dataclass(frozen=True)
class PaperFit:
    """The task with every synonym that the method needs, and the oracles' labelled examples."""

    task: Task
    examples: Sequence[tuple[str, str]]


def check_sources(settings: Settings, examples: Sequence[tuple[str, str]]) -> None:
    """Refuse a missing or useless source of demonstrations before any model is loaded."""
    method = settings.method
    if (method in (*RETRIEVING, "random-inputs")) != bool(settings.corpus):
        advice = "reads no corpus; leave out" if settings.corpus else "needs raw text; add"
        raise ZiclError(f"The {method} method {advice} --corpus.")
    if method.startswith("icl-") != bool(examples):
        advice = "reads no labelled rows; leave out" if examples else "needs labelled rows; add"
        raise ZiclError(f"The {method} method {advice} --examples.")


def fit_paper(
    task: Task, settings: Settings, model: LanguageModel, examples: Sequence[tuple[str, str]]
) -> PaperFit:
    if settings.method == "z-icl" and not all(label.synonym for label in task.labels):
        encoder = load_encoder(settings.encoder or SMALL_ENCODER, settings.device, settings.dtype)
        found = choose_synonyms(task.names, model, encoder)
        labels = zip(task.labels, found, strict=True)
        task = replace(task, labels=tuple(replace(x, synonym=x.synonym or y) for x, y in labels))
        if missing := [label.name for label in task.labels if not label.synonym]:
            raise ZiclError(
                f"The z-icl method needs synonyms, and found none for {', '.join(missing)}; "
                "give each with --synonym LABEL=WORD."
            )
    return PaperFit(task, examples)


def open_corpus(settings: Settings) -> Index:
    paths = [Path(path) for path in settings.corpus]
    if not any(map(is_index, paths)):
        name = settings.encoder or SMALL_ENCODER
        return Index.build(paths, load_encoder(name, settings.device, settings.dtype))
    if len(paths) > 1:
        raise ZiclError("Give --corpus either one saved index or raw files, not several kinds.")
    return Index.load(paths[0])


class PaperMethod:
    """Implements `Method`."""

    def __init__(
        self, fit: PaperFit, settings: Settings, model: LanguageModel, index: Index | None
    ) -> None:
        self.fit, self.settings, self.model, self.index = fit, settings, model, index
        self.batch_size = 16 if model.device == "cpu" else 256
        self.text_prefix = "Review:" if settings.text_prefix is None else settings.text_prefix
        self.label_prefix = "Sentiment:" if settings.label_prefix is None else settings.label_prefix
        self.limit = min(PROMPT_TOKENS, model.context) - len(model.tokenizer.start)
        self.encoder = None
        if self.index and settings.method in RETRIEVING:
            name = settings.encoder or self.index.encoder_name
            self.encoder = load_encoder(name, settings.device, settings.dtype)
        self.encoder_names = [self.encoder.name] if self.encoder else []
        self.prompt = "".join(self._pair(f"<demonstrations>{SEPARATOR}", "<text>", "<label>"))
        self._demonstrations([])  # so that an unfit corpus is reported now

    def judge(self, texts: Sequence[str]) -> list[Verdict]:
        heads = self._heads(texts)
        scores = self._mean_log_probs(heads)
        notes = [
            "" if head == text else f"cut to its first {self._example_tokens} tokens"
            for head, text in zip(heads, texts, strict=True)
        ]
        return verdicts(softmax(np.array(scores)), np.ones(len(texts)), notes)

    def show(self, text: str) -> Working:
        (head,) = self._heads([text])
        (shown,) = self._demonstrations([head])
        task = self.fit.task
        prompt = "".join(self._pair(self._block(shown), head, "<label>"))
        synonyms = {x.name: x.synonym for x in task.labels if x.synonym}
        used = synonyms if self.settings.method == "z-icl" else {}
        return Working(shown, prompt, used, f"{self.settings.inference} inference")

    def prompts(self, texts: Sequence[str]) -> list[list[tuple[str, str]]]:
        """For each text and label, what the model is given and what it scores."""
        blocks = map(self._block, self._demonstrations(texts))
        return [
            [self._pair(block, text, name) for name in self.fit.task.names]
            for text, block in zip(texts, blocks, strict=True)
        ]

    def _groups(self, texts: Sequence[str]) -> list[Group]:
        tokenizer, groups = self.model.tokenizer, []
        for queries in map(tokenizer.continuations, self.prompts(texts)):
            # Every label loses the same opening tokens, so all are scored behind the same text.
            excess = max(0, max(len(query.tokens) for query in queries) - self.limit)
            if any(len(tokens) - excess <= scored for tokens, scored in queries):
                raise ZiclError("A label is too long for the model's context; shorten it.")
            groups.append([Query(tokenizer.start + q.tokens[excess:], q.scored) for q in queries])
        return list(groups)

    def _mean_log_probs(self, texts: Sequence[str]) -> list[list[float]]:
        groups = self._groups(texts)
        # Retrieved demonstrations share only the template's first words, not worth a prefix.
        prefix, rest = ((), groups) if self.encoder else split_trunk(groups)
        sums = self.model.scorer.score(prefix, rest)
        return [
            [total / max(query.scored, 1) for total, query in zip(totals, group, strict=True)]
            for totals, group in zip(sums, groups, strict=True)
        ]

    @property
    def _example_tokens(self) -> int:
        return min(EXAMPLE_TOKENS, self.limit // 2)

    def _heads(self, texts: Sequence[str]) -> list[str]:
        return self.model.tokenizer.heads(texts, self._example_tokens)

    def _demonstrations(self, texts: Sequence[str]) -> list[list[Demonstration]]:
        settings, (task, examples) = self.settings, (self.fit.task, self.fit.examples)
        k = K if settings.k is None else settings.k
        return choose(
            settings.method, texts, task, self.index, self.encoder, examples, k, settings.seed
        )

    def _block(self, shown: Sequence[Demonstration]) -> str:
        heads = self._heads([each.text for each in shown])
        return "".join(
            "".join(self._pair("", head, each.word)) + SEPARATOR
            for head, each in zip(heads, shown, strict=True)
        )

    def _pair(self, block: str, text: str, word: str) -> tuple[str, str]:
        """A prompt as (what is given, what is scored); a space between them is scored."""
        lines = [(self.text_prefix, text), (self.label_prefix, word)]
        if self.settings.inference == "channel":
            lines.reverse()
        (first, given), (second, scored) = ((p, f" {body}" if p else body) for p, body in lines)
        return f"{block}{first}{given}\n{second}", scored
