"""Tell a fault of one row, which is noted, from a fault of the job, which ends it."""

from collections.abc import Callable, Iterable, Sequence

from zicl.errors import ZiclError, reason_for
from zicl.items import Item, Unusable, as_item
from zicl.labeller import Judge, Labeller
from zicl.models import RejectedError
from zicl.models.engine import PassError
from zicl.models.steps import watch
from zicl.results import Verdict
from zicl.sampling import sample_for

HARMLESS: dict[str, Item] = {"pair": ("Hello.", "Hi."), "choice": ("Hello.", "no", "yes")}
SEARCHED_AT_ONCE = 256


def forgiving(labeller: Labeller) -> Judge:
    """The labeller's judge, but a row on which it raises gets a note."""
    method, harmless = labeller.method, HARMLESS.get(labeller.task.kind, "Hello.")

    def judge(items: Sequence[Item]) -> Sequence[Verdict | Unusable]:
        try:
            return method.judge(items)
        except Exception as error:
            if not _may_be_a_rows(error):
                raise
            reason = reason_for(error)
        if half := len(items) // 2:
            return [*judge(items[:half]), *judge(items[half:])]
        # If this fails too, the row is not to blame. A recalled answer would prove nothing.
        with watch():
            method.judge([harmless])
        return [Unusable(f"the model failed on this row ({reason:.200})")]

    return judge


def fit_around_faults(
    fit: Callable[[Iterable[object]], Labeller], read: Callable[[], Iterable[object]]
) -> Labeller:
    """`fit(read())`, but without the rows that make it raise."""
    attempt = _attempt(fit, read())
    if isinstance(attempt, Labeller):
        return attempt
    # A fit on no rows is enough to find out which rows the models cannot read.
    plain = fit(())
    kind, judge = plain.task.kind, forgiving(plain)
    sample = sample_for(plain.task, plain.settings, read()).texts
    bad: set[Item] = set()
    for start in range(0, len(sample), SEARCHED_AT_ONCE):
        batch = sample[start : start + SEARCHED_AT_ONCE]
        found = [x for x, got in zip(batch, judge(batch), strict=True) if isinstance(got, Unusable)]
        bad.update(found)
        if len(bad) == start + len(batch):
            break
        if found:
            attempt = _attempt(fit, (x for x in read() if as_item(x, kind) not in bad))
            if isinstance(attempt, Labeller):
                return attempt
    raise attempt


def _attempt(
    fit: Callable[[Iterable[object]], Labeller], values: Iterable[object]
) -> Labeller | Exception:
    try:
        return fit(values)
    except Exception as error:
        if not _may_be_a_rows(error):
            raise
        return error


def _may_be_a_rows(error: Exception) -> bool:
    """A wrong option, a server that is down and a full disk are known to be no row's doing."""
    known = isinstance(error, ZiclError | OSError)
    return not known or isinstance(error, PassError | RejectedError)
