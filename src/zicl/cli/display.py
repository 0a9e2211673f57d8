"""What the command shows people. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from zicl.results import Explanation
from zicl.tables.cells import cell_text
from zicl.tables.terminal import printable

MAX_LISTED = 20
Item = TypeVar("Item")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def tracked(items: Iterable[Item], total: int) -> Iterator[Item]:
    """Yield the items under a progress bar, if standard error is a terminal."""
    screen = console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=screen,
        transient=True,
        redirect_stdout=False,
        disable=not screen.is_terminal,
    ) as progress:
        yield from progress.track(items, total, description="Labelling")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        console(stderr=True).print(printable(note), soft_wrap=True)


def print_explanation(explanation: Explanation) -> None:
    screen, result = console(), explanation.result

    def section(title: str, lines: Iterable[str]) -> None:
        if body := list(lines):
            screen.print(title, style="bold")
            for line in body:
                screen.print(f"  {printable(line)}", soft_wrap=True)
            screen.print()

    shown = explanation.demonstrations
    section(
        "Demonstrations",
        (f"{x.word}: {' '.join(x.text.split())}  (from {x.source})" for x in shown),
    )
    section("Synonyms", (f"{name}: {word}" for name, word in explanation.synonyms.items()))
    section("Prompt", explanation.prompt.split("\n"))
    ranked = sorted((result.scores or {}).items(), key=lambda item: -item[1])
    section("Scores", (f"{score:.3f}  {name}" for name, score in ranked[:MAX_LISTED]))
    outcome = [
        f"{', '.join(result.labels) or '(no label)'}, with confidence {result.confidence:.2f}",
        f"parent: {cell_text(result.parent)}" if result.parent else "",
        result.note,
        f"decided by {explanation.decided_by}",
    ]
    section("Prediction", filter(None, outcome))
