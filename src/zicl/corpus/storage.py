"""An index on disk: a JSON manifest, and the `.npy` file of vectors that it names.

Each save writes its files under new names and then swaps the manifest in. A save that fails
therefore leaves the previous index whole, and vectors that are memory-mapped are never rewritten.
"""

import json
import re
import secrets
from contextlib import suppress
from pathlib import Path

import numpy as np

from zicl.corpus.search import Vectors
from zicl.corpus.sentences import Sentences
from zicl.errors import ZiclError

FORMAT_VERSION = 1
MANIFEST = "zicl-index.json"
_PART_NAME = re.compile(r"zicl-index-[0-9a-f]{16}\.(npy|tmp)")


def is_index(path: Path) -> bool:
    """Tell a saved index, even a damaged one, from raw text."""
    return (path / MANIFEST).is_file()


def write_index(folder: Path, sentences: Sentences, vectors: Vectors, encoder_name: str) -> None:
    """Create or replace the index in a folder, leaving any other files there alone."""
    vectors_file = folder / f"zicl-index-{secrets.token_hex(8)}.npy"
    draft = vectors_file.with_suffix(".tmp")
    manifest = {
        "version": FORMAT_VERSION,
        "encoder": encoder_name,
        "vectors": vectors_file.name,
        "sentences": vars(sentences),
    }
    try:
        prepare_folder(folder)
        np.save(vectors_file, vectors, allow_pickle=False)
        draft.write_text(json.dumps(manifest), encoding="utf-8")
        draft.replace(folder / MANIFEST)
    except OSError as error:
        _discard(vectors_file)
        _discard(draft)
        raise ZiclError(f"Cannot save the index in {folder}: {error.strerror or error}.") from error
    for file in folder.iterdir():
        if _PART_NAME.fullmatch(file.name) and file != vectors_file:
            _discard(file)


def read_index(folder: Path) -> tuple[Sentences, Vectors, str]:
    """Return the sentences, the memory-mapped vectors and the encoder's name."""
    if not is_index(folder):
        raise ZiclError(f"{folder} is not an index: it has no {MANIFEST}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["version"] > FORMAT_VERSION:
            raise ZiclError(
                f"The index in {folder} was saved by a newer zicl. Upgrade zicl, or build it again."
            )
        if not _PART_NAME.fullmatch(manifest["vectors"]):
            raise ValueError("unexpected name for the vectors")
        sentences = Sentences(**manifest["sentences"])
        vectors = np.load(folder / manifest["vectors"], mmap_mode="r", allow_pickle=False)
        _check_consistent(sentences, vectors)
        return sentences, vectors, manifest["encoder"]
    except ZiclError:
        raise
    except PermissionError as error:
        raise ZiclError(f"Cannot read the index in {folder}: {error.strerror}.") from error
    except (OSError, EOFError, KeyError, TypeError, ValueError) as error:
        raise ZiclError(f"The index in {folder} is damaged. Build it again.") from error


def prepare_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not is_index(folder) and any(not _PART_NAME.fullmatch(f.name) for f in folder.iterdir()):
        raise ZiclError(f"{folder} is not empty and is not an index. Choose another folder.")


def _discard(file: Path) -> None:
    # Windows cannot delete a file that is still mapped; the next save tries again.
    with suppress(OSError):
        file.unlink()


def _check_consistent(sentences: Sentences, vectors: Vectors) -> None:
    ids, document_ids = range(len(sentences.texts)), range(len(sentences.sources))
    if not (
        vectors.ndim == 2
        and len(vectors) == len(sentences.documents) == len(sentences.neighbours) == len(ids)
        and all(isinstance(text, str) for text in sentences.texts)
        and all(document in document_ids for document in sentences.documents)
        and all(other is None or other in ids for other in sentences.neighbours)
    ):
        raise ValueError("the sentences and vectors do not agree")
