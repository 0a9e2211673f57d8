"""The labels' shares, as a page with bar charts or as a plain table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import NamedTuple

from zicl.jobs.tally import OTHER_GROUPS, Shares, Tally
from zicl.tables import Table, open_writer
from zicl.tables.safe_file import replace_on_success
from zicl.tables.terminal import printable

PAGES = (".html", ".htm")
ALL_ROWS, NO_LABEL = "(all rows)", "(no label)"
# With more labels than this, a group lists only those that it has.
MAX_EMPTY_LINES = 30
HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
h1, caption, th { overflow-wrap: anywhere; text-align: left }
table { width: 100%; margin: 2rem 0; border-collapse: collapse; table-layout: fixed }
caption { font-size: 1.2rem; font-weight: 600 }
th, td { padding: .2rem .5rem .2rem 0; border-bottom: 1px solid #8884 }
tbody th { font-weight: 400 }
td, .number { width: 5.5rem; text-align: right; font-variant-numeric: tabular-nums }
svg { display: block; width: 100%; height: 1rem; fill: #3b74c4 }
</style>
"""


class Line(NamedTuple):
    label: str
    rows: int
    share: float


@contextmanager
def open_summary(
    path: Path, table: Table, by: str | None, title: str
) -> Iterator[Callable[[Tally], None]]:
    """Check now that `path` can be written; the file appears when the block ends well."""
    if path.suffix.lower() in PAGES:
        with replace_on_success(path, "utf-8") as file:
            yield lambda tally: file.writelines(_page(tally, by, title))
        return
    columns = {**({"group": str} if by else {}), "label": str, "rows": int, "share": float}
    with open_writer(path, table.part(tuple), columns, hidden=table.columns) as writer:

        def write(tally: Tally) -> None:
            for group, _, lines in _sections(tally):
                for line in lines:
                    writer.write({}, {"group": group, **line._asdict()})

        yield write


def _sections(tally: Tally) -> Iterator[tuple[str, Shares, list[Line]]]:
    """All rows, then each group, with the labels in one order: commonest overall first."""
    counts = tally.counts
    order = sorted(counts, key=lambda label: (label is None, -counts[label]))
    groups = sorted(tally.groups.items(), key=lambda item: (item[0] == OTHER_GROUPS, item[0]))
    for name, shares in [(ALL_ROWS, tally.shares), *groups]:
        in_full = shares is tally.shares or len(order) <= MAX_EMPTY_LINES
        lines = [
            Line(label or NO_LABEL, rows, round(rows / max(shares.rows, 1), 6))
            for label in order
            if (rows := shares.labels[label]) or in_full
        ]
        yield name, shares, lines


def _page(tally: Tally, by: str | None, title: str) -> Iterator[str]:
    yield f"{HEAD}<title>{_text(title)}</title>\n<h1>{_text(title)}</h1>\n"
    if tally.task.question:
        yield f"<p>{_text(tally.task.question)}</p>\n"
    yield "<p>These labels are a model's predictions, so the shares are estimates.</p>\n"
    if tally.task.kind == "multi":
        yield "<p>A row can have several labels, so the shares can add up to over 100%.</p>\n"
    for name, shares, lines in _sections(tally):
        caption = "All rows" if shares is tally.shares else f"{by}: {name}"
        yield (
            f"<table>\n<caption>{_text(caption)} ({shares.rows:,})</caption>\n<thead><tr>"
            '<th>Label<th class="number">Rows<th class="number">Share<th></thead>\n<tbody>\n'
        )
        for label, rows, share in lines:
            bar = f'<svg aria-hidden="true"><rect width="{share:.2%}" height="100%"/></svg>'
            yield f'<tr><th scope="row">{_text(label)}<td>{rows:,}<td>{share:.1%}<td>{bar}\n'
        yield "</table>\n"


def _text(text: str) -> str:
    return escape(printable(text))
