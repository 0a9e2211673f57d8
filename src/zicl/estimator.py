"""The Python interface: a scikit-learn estimator, and a function for one-off use."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from zicl.decisions import check_min_confidence
from zicl.errors import ZiclError
from zicl.labeller import Labeller
from zicl.models import Array
from zicl.results import Explanation, Result
from zicl.settings import Settings
from zicl.task import Label, Task

Labels = Task | Sequence[str | Label] | Mapping[str, str | None]
Location = str | PathLike[str]


class ZICLClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A text classifier that needs only the labels. docs/python.md describes each parameter.

    After `fit`, a text's result depends on that text alone.
    """

    def __init__(
        self,
        labels: Labels = (),
        *,
        question: str | None = None,
        synonyms: Mapping[str, str] | None = None,
        examples: Sequence[tuple[str, str]] | None = None,
        min_confidence: float = 0.0,
        quality: str = "standard",
        method: str = "auto",
        model: Any = None,
        encoder: str | None = None,
        corpus: Location | Sequence[Location] | None = None,
        inference: str = "direct",
        k: int | None = None,
        seed: int = 0,
        device: str | None = None,
        dtype: str = "auto",
        load_args: Mapping[str, Any] | None = None,
        text_prefix: str | None = None,
        label_prefix: str | None = None,
        shortcuts: bool = True,
        retrieval: Any = None,
        label_words: Any = None,
        domains: Sequence[str] = (),
        corpus_share: float = 1.0,
        server: str | None = None,
        concurrency: int | None = None,
    ) -> None:
        self.labels = labels
        self.question = question
        self.synonyms = synonyms
        self.examples = examples
        self.min_confidence = min_confidence
        self.quality = quality
        self.method = method
        self.model = model
        self.encoder = encoder
        self.corpus = corpus
        self.inference = inference
        self.k = k
        self.seed = seed
        self.device = device
        self.dtype = dtype
        self.load_args = load_args
        self.text_prefix = text_prefix
        self.label_prefix = label_prefix
        self.shortcuts = shortcuts
        self.retrieval = retrieval
        self.label_words = label_words
        self.domains = domains
        self.corpus_share = corpus_share
        self.server = server
        self.concurrency = concurrency

    def fit(self, X: Iterable[str | None] = (), y: object = None) -> Self:
        """Learn from unlabelled texts. `y` is ignored; labelled rows go in `examples`."""
        task = Task.build(self.labels, question=self.question, synonyms=self.synonyms)
        check_min_confidence(self.min_confidence)
        settings = Settings.of(self.get_params(deep=False))
        examples = () if self.examples is None else self.examples
        return self._adopt(Labeller.fit(task, settings, _texts(X), examples))

    def classify(self, X: Iterable[str | None]) -> list[Result]:
        """A `Result` for each text, with its confidence, scores and any note."""
        check_is_fitted(self)
        return self.labeller_.label(_texts(X), self.min_confidence)

    def predict(self, X: Iterable[str | None]) -> Array:
        """A label for each text; None for a blank text or an abstention."""
        return np.array([result.label for result in self.classify(X)], dtype=object)

    def predict_proba(self, X: Iterable[str | None]) -> Array:
        """A column for each of `classes_`. A blank text favours no label."""
        results = self.classify(X)
        probabilities = np.full((len(results), len(self.classes_)), 1 / len(self.classes_))
        for row, result in zip(probabilities, results, strict=True):
            if result.scores:
                row[:] = list(result.scores.values())
        return probabilities

    def explain(self, text: str) -> Explanation:
        """The result, with the demonstrations, their sources and the prompt behind it."""
        check_is_fitted(self)
        return self.labeller_.explain(text, self.min_confidence)

    def save(self, folder: Location) -> None:
        """Keep the fitted classifier. It holds a few of the texts that it was fitted on."""
        check_is_fitted(self)
        self.labeller_.save(Path(folder), self.min_confidence)

    @classmethod
    def load(cls, folder: Location, **hardware: Any) -> Self:
        """Open a saved classifier. `device`, `dtype` and `load_args` may be given."""
        labeller, min_confidence = Labeller.load(Path(folder), **hardware)
        options = {k: v for k, v in vars(labeller.settings).items() if k in cls._get_param_names()}
        return cls(labeller.task, min_confidence=min_confidence, **options)._adopt(labeller)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = False
        return tags

    def _adopt(self, labeller: Labeller) -> Self:
        self.labeller_ = labeller
        self.classes_ = np.array(labeller.task.names, dtype=object)
        return self


def classify(texts: str | Iterable[str | None], labels: Labels, **options: Any) -> list[Result]:
    """Fit on `texts` and return a `Result` for each. `options` are `ZICLClassifier`'s."""
    rows = [texts] if isinstance(texts, str) else list(_texts(texts))
    return ZICLClassifier(labels, **options).fit(rows).classify(rows)


def _texts(texts: Iterable[str | None]) -> Iterable[str | None]:
    # Both can be iterated, but would give letters and column names.
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns"):
        raise ZiclError(f"Give a list or a column of texts, not a {type(texts).__name__}.")
    return texts
