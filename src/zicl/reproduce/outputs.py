"""Run a plan to its end, and write the output folder's results."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from zicl.errors import ZiclError
from zicl.reproduce.outcomes import Outcomes
from zicl.reproduce.page import render
from zicl.reproduce.plan import Plan
from zicl.reproduce.plots import draw
from zicl.reproduce.store import FILE, open_store
from zicl.reproduce.summary import Summary, summarise
from zicl.settings import Settings
from zicl.tables.safe_file import replace_on_success

if TYPE_CHECKING:
    from zicl.reproduce.runner import Step

REPORT = "report.html"


def reproduce(
    plan: Plan,
    settings: Settings,
    track: "Callable[[list[Step]], Iterable[Step]]" = iter,
) -> Summary:
    """Score what the output folder still lacks, and report. `track` can show the progress."""
    from zicl.reproduce.runner import Runner  # loads torch, which a report alone does not need

    _require_matplotlib()
    with open_store(plan.output) as store:
        try:
            runner = Runner(plan, settings, store)
            for step in track(runner.steps()):
                runner.run(step)
        except KeyboardInterrupt as stop:
            stop.add_note("Run the same command to resume, or add --report-only for a report.")
            raise
        if plan.prompts:
            runner.write_prompts(plan.output / "prompts.jsonl")
    return write_report(plan.output)


def write_report(folder: Path) -> Summary:
    """Write results.json, report.html and the plots from the rows that have finished."""
    _require_matplotlib()
    if not (folder / FILE).is_file():
        raise ZiclError(f"There are no results in {folder}; run zicl reproduce with --data first.")
    with open_store(folder) as store:
        summary = summarise(Outcomes(store))
    pictures = {section.name: draw(section) for section in summary.sections}
    files = {f"plots/{name}.svg": picture.decode() for name, picture in pictures.items()}
    files["results.json"] = json.dumps(asdict(summary), indent=1, ensure_ascii=False) + "\n"
    files[REPORT] = render(summary, pictures)
    (folder / "plots").mkdir(exist_ok=True)
    for name, content in files.items():
        with replace_on_success(folder / name, "utf-8") as file:
            file.write(content)
    return summary


def _require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise ZiclError('The report\'s plots need matplotlib: pip install "zicl[plot]"')
