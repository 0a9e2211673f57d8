"""A run's classifier on disk. It points to a saved index, which may be too large to copy."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from zicl.corpus import Index
from zicl.errors import ZiclError
from zicl.labeller import HARDWARE, Labeller
from zicl.settings import Settings

POINTER = "corpus.json"
GONE = "The server's options or corpus have changed since these results; label the file again."


def keep(labeller: Labeller, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # a crash may have left half of one
    if not (labeller.index and (store := labeller.index.store).folder):
        return labeller.save(folder, 0.0)
    settings = labeller.settings
    bare = replace(settings, corpus=(), domains=(), corpus_share=1.0)
    replace(labeller, settings=bare, index=None).save(folder, 0.0)
    pointer = (str(store.folder), store.manifest.job, settings.domains, settings.corpus_share)
    (folder / POINTER).write_text(json.dumps(pointer))


def restore(settings: Settings, folder: Path) -> Labeller:
    """On the hardware that `settings` name."""
    try:
        labeller, _ = Labeller.load(folder, **{name: getattr(settings, name) for name in HARDWARE})
        if not (folder / POINTER).exists():
            return labeller
        corpus, job, domains, share = json.loads((folder / POINTER).read_text())
        index = Index.load(corpus)
    except ZiclError as error:
        raise ZiclError(GONE) from error
    if index.store.manifest.job != job:
        raise ZiclError(GONE)
    whole = replace(labeller.settings, corpus=(corpus,), domains=tuple(domains), corpus_share=share)
    return replace(labeller, settings=whole, index=index)


def write_zip(settings: Settings, folder: Path, path: Path) -> None:
    """It unpacks to the folder that --load takes, with any index in it."""
    stem = path.with_suffix("")
    if (folder / POINTER).exists():
        restore(settings, folder).save(folder := stem, 0.0)
    shutil.make_archive(str(stem), "zip", folder)
