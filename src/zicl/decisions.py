"""From a text's probabilities to its result: the label or an abstention, and the parent."""

from collections import defaultdict

from zicl.errors import ZiclError
from zicl.models import Array
from zicl.results import Result
from zicl.task import Task


def check_min_confidence(value: float) -> None:
    if not 0 <= value <= 1:
        raise ZiclError(f"The minimum confidence must be between 0 and 1, not {value}.")


class Decider:
    def __init__(self, task: Task, min_confidence: float) -> None:
        check_min_confidence(min_confidence)
        self.labels, self.names, self.min_confidence = task.labels, task.names, min_confidence

    def blank(self) -> Result:
        return Result(None, None, None, "the text is blank")

    def decide(self, probabilities: Array, trust: float, note: str) -> Result:
        values = probabilities.tolist()
        best = values.index(max(values))
        scores, confidence = dict(zip(self.names, values, strict=True)), values[best] * trust
        if confidence >= self.min_confidence:
            return Result(self.names[best], confidence, scores, note, self.labels[best].parent)
        unsure = f"confidence is below {self.min_confidence:g}"
        note = f"{note}; {unsure}" if note else unsure
        return Result(None, confidence, scores, note, self._sure_parent(values, trust))

    def _sure_parent(self, values: list[float], trust: float) -> str | None:
        """Siblings can split a text between them while their parent is in no doubt."""
        totals: dict[str, float] = defaultdict(float)
        for label, value in zip(self.labels, values, strict=True):
            if label.parent:
                totals[label.parent] += value * trust
        best = max(totals, key=totals.__getitem__, default=None)
        return best if best and totals[best] >= self.min_confidence else None
