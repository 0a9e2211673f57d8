"""From parsed options to a task and a labeller. Every check comes before any model is loaded."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields as dataclass_fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zicl.cli import display
from zicl.decisions import check_min_confidence
from zicl.errors import ZiclError
from zicl.jobs.fields import Fields, read_examples
from zicl.settings import Settings
from zicl.tables import Table, open_table
from zicl.task import Task
from zicl.task_file import read_task

if TYPE_CHECKING:
    from zicl.labeller import Labeller


def open_input(path: Path, options: Namespace) -> Table:
    return open_table(path)


def fields_from(options: Namespace) -> Fields:
    names = (options.pair_column, options.choices_column)
    return Fields(tuple(options.text_column), *names, options.strip_replies)


def has_labels(options: Namespace) -> bool:
    sources = (options.labels, options.label, options.task, options.load)
    return any(source is not None for source in sources)


def task_from(options: Namespace) -> Task:
    if not has_labels(options):
        raise ZiclError("Give the labels with --labels a,b,c, --label, --task or --load.")
    labels = read_task(options.task) if options.task else options.label or options.labels.split(",")
    return Task.build(labels, question=options.question, synonyms=dict(options.synonym or ()))


class Job:
    def __init__(self, options: Namespace, fields: Fields) -> None:
        given = given_settings(options)
        self._save, self._loaded = options.save, None
        saved_confidence = 0.0
        if options.load:
            from zicl.labeller import Labeller

            names = ("question", "synonym", "examples")
            given |= {name: value for name in names if (value := getattr(options, name))}
            self._loaded, saved_confidence = Labeller.load(options.load, **given)
            self.task, self.settings = self._loaded.task, self._loaded.settings
        else:
            self.task, self.settings = task_from(options), Settings(**given)
        chosen = options.min_confidence
        self.min_confidence: float = saved_confidence if chosen is None else chosen
        check_min_confidence(self.min_confidence)
        self.examples = read_examples(options.examples, fields) if options.examples else []
        if self._save:
            from zicl.storage import check_folder

            check_folder(self._save)

    def examples_among(self, texts: Iterable[str]) -> list[str]:
        """The texts whose answers the classifier was told, now or before it was saved."""
        if self._loaded:
            return [text for text in texts if self._loaded.was_example(text)]
        return [str(text) for text, _ in self.examples]

    def labeller(self, texts: Iterable[object]) -> "Labeller":
        """The saved classifier, or one fitted on `texts`."""
        from zicl.labeller import Labeller

        with display.console(stderr=True).status("Loading the models and fitting"):
            labeller = self._loaded or Labeller.fit(self.task, self.settings, texts, self.examples)
        if self._save:
            labeller.save(self._save, self.min_confidence)
        return labeller


def given_settings(options: Namespace) -> dict[str, Any]:
    values = {field.name: vars(options).get(field.name) for field in dataclass_fields(Settings)}
    given = {name: value for name, value in values.items() if value is not None}
    for name, kind in (("corpus", tuple), ("domains", tuple), ("stop", tuple), ("load_args", dict)):
        if name in given:
            given[name] = kind(given[name])
    return given
