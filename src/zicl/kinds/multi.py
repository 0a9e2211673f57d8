"""Any number of labels a text. The model reads it once, as for one label, and ranks them all.

A ranking says nothing of how many labels hold. A second label usually has a clause of its own,
so each label's odds also count how near it is to the text's nearest clause.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from zicl.auto.excerpt import excerpts
from zicl.auto.fitting import fit_auto
from zicl.auto.method import AutoFit, AutoMethod
from zicl.auto.ridge import Linear, Ridge
from zicl.corpus import split_sentences
from zicl.examples import Example, one_label_each
from zicl.items import Unusable
from zicl.models import Array
from zicl.models.loading import LanguageModel
from zicl.numeric import centred, sigmoid
from zicl.results import Verdict, Working
from zicl.sampling import Sample
from zicl.settings import Settings
from zicl.task import Label, Task

# The terms of a label's log-odds. They are the same for every task; docs/kinds.md has their origin.
SCORE, GAP_TO_BEST, CLAUSE_SHARE, CLAUSE_GAIN = 0.68, 0.14, 2.5, 3.9
BIAS, CROWDING = 0.8, 1.36
MIN_NEARNESS = 0.05
# Fewer labels than this need one more to be ranked against, or a text could never have none.
MIN_RANKED = 3
NOTHING = Label("something else", catch_all=True)
CORRECTION = 4.0
_CLAUSE_BREAK = re.compile(r"[,;]\s+|[，；]|\s+(?:and|but)\s+")


@dataclass(frozen=True)
class MultiFit:
    ranking: AutoFit
    everyday: Array  # each ranked label's mean similarity to everyday texts
    correction: Linear | None = None  # from an embedding, learned on the user's examples


def fit_multi(
    task: Task,
    settings: Settings,
    model: LanguageModel,
    sample: Sample[str],
    examples: Sequence[Example],
) -> tuple["MultiMethod", dict[str, Verdict | Unusable]]:
    """Also returns the verdicts of the rows that were read on the way."""
    labels = task.labels
    if len(labels) < MIN_RANKED and not any(label.catch_all for label in labels):
        labels += (NOTHING,)
    single = one_label_each(examples)
    ranker, texts, verdicts = fit_auto(Task(labels, task.question), settings, model, sample, single)
    meanings = ranker.fit.judge.meanings
    everyday = (ranker.encoders.embed_starter() @ meanings.vectors.T).mean(0)
    everyday[[label.catch_all for label in labels]] = everyday.mean()
    method = MultiMethod(MultiFit(ranker.fit, everyday), task, settings, model)
    if examples:
        method.fit = replace(method.fit, correction=_learn_correction(method, task, examples))
    return method, dict(zip(texts, method.conclude(texts, verdicts), strict=True))


def _learn_correction(
    method: "MultiMethod", task: Task, examples: Sequence[Example]
) -> Linear | None:
    texts = [str(text) for text, _ in examples]
    errors = {
        text: np.isin(task.names, names) - np.array(verdict.probabilities)
        for text, (_, names), verdict in zip(texts, examples, method.judge(texts), strict=True)
        if isinstance(verdict, Verdict)
    }
    if (count := len(errors)) < 2:
        return None
    vectors = method.ranker.encoders.embed(method.shorten(list(errors)))
    head, _ = Ridge(vectors).fit(np.array(list(errors.values())), 0.5 / count)
    return head.rescaled(CORRECTION * count / (count + 10))


class MultiMethod:
    """Implements `Method`. The probabilities are each label's own, and need not sum to 1."""

    def __init__(self, fit: MultiFit, task: Task, settings: Settings, model: LanguageModel) -> None:
        self.fit, self.ranker = fit, AutoMethod.restore(fit.ranking, settings, model)
        self.batch_size, self.prompt = self.ranker.batch_size, self.ranker.prompt
        self.encoder_names = self.ranker.encoder_names
        self._catch_all = np.array([label.catch_all for label in task.labels])

    def judge(self, items: Sequence[str]) -> list[Verdict | Unusable]:
        return self.conclude(items, self.ranker.judge(items))

    def show(self, item: str) -> Working:
        working = self.ranker.show(item)
        return working._replace(decided_by=f"{working.decided_by}, and by the text's clauses")

    def shorten(self, texts: Sequence[str]) -> list[str]:
        return excerpts(texts, self.ranker.reader.model.tokenizer, self.fit.ranking.text_tokens)[0]

    def conclude(
        self, texts: Sequence[str], rankings: Sequence[Verdict | Unusable]
    ) -> list[Verdict | Unusable]:
        results = list(rankings)
        ranked = {i: each for i, each in enumerate(rankings) if isinstance(each, Verdict)}
        if ranked:
            shown = self.shorten([texts[i] for i in ranked])
            own = self._probabilities(shown, np.array([x.probabilities for x in ranked.values()]))
            for (i, ranking), probabilities in zip(ranked.items(), own.tolist(), strict=True):
                results[i] = ranking._replace(probabilities=probabilities, trust=1.0)
        return results

    def _probabilities(self, texts: Sequence[str], rankings: Array) -> Array:
        fit, count = self.fit, len(self._catch_all)
        scores = centred(np.log(rankings + 1e-30)) / fit.ranking.confidence.sharpness
        parts = [list(dict.fromkeys([text, *_clauses(text)])) for text in texts]
        starts = list(accumulate(map(len, parts[:-1]), initial=0))
        vectors = self.ranker.encoders.embed([part for each in parts for part in each])
        similarities = fit.ranking.judge.meanings.similarities(vectors) - fit.everyday
        nearest = np.maximum.reduceat(similarities, starts)
        odds = (
            SCORE * scores
            + GAP_TO_BEST * (scores - scores.max(1, keepdims=True))
            + CLAUSE_SHARE * nearest / (nearest.max(1, keepdims=True).clip(0) + MIN_NEARNESS)
            + CLAUSE_GAIN * (nearest - similarities[starts])
            + BIAS
            - CROWDING * math.log(max(scores.shape[1], MIN_RANKED + 1))
        )[:, :count]
        if fit.correction:
            odds += fit.correction(vectors[starts])
        probabilities = sigmoid(odds)
        if self._catch_all.any() and count > 1:
            others = probabilities[:, ~self._catch_all].max(1, keepdims=True)
            probabilities[:, self._catch_all] = 1 - others
        return probabilities


def _clauses(text: str) -> list[str]:
    return [x for sentence in split_sentences(text) for x in _CLAUSE_BREAK.split(sentence) if x]
