import json
import pickle
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.typing import NDArray

from zicl.corpus import Index, is_index, read_documents, search, split_sentences
from zicl.corpus.storage import MANIFEST
from zicl.errors import ZiclError


class HashEncoder:
    name = "hash"

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = np.array([np.random.default_rng(zlib.crc32(t.encode())).random(8) for t in texts])
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), dtype=np.float32)


def index_of(*documents: str) -> Index:
    return Index.from_documents(
        [(f"d{i}", text) for i, text in enumerate(documents)], HashEncoder()
    )


def neighbours(index: Index) -> dict[str, str | None]:
    found = {text: index.neighbour(i) for i, text in enumerate(index.sentences)}
    return {text: None if i is None else index.sentences[i] for text, i in found.items()}


def write(path: Path, text: str, encoding: str = "utf-8") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "One.\nTwo. Three.\n", ["One.", "Two. Three."]),
        ("a.txt", "\n\nOne.\nTwo.\n\n\n", ["One.", "Two."]),
        ("a.txt", "A wrapped\r\n  line.\r\n \r\nNext.", ["A wrapped line.", "Next."]),
        ("a.MD", "First\npart.\n\n\nSecond.", ["First part.", "Second."]),
        ("a.csv", 'id,text\n1,"Yes, it is."\n2,\n3,No.\n', ["Yes, it is.", "No."]),
        ("a.tsv", "id\ttext\n1\tYes.\n", ["Yes."]),
        ("a.jsonl", '{"text": "One.\\n\\nTwo."}\n{"text": null}\n', ["One.\n\nTwo."]),
    ],
)
def test_what_counts_as_a_document(
    tmp_path: Path, name: str, content: str, expected: list[str]
) -> None:
    assert list(read_documents([write(tmp_path / name, content)])) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_files_are_decoded(tmp_path: Path, encoding: str) -> None:
    text = "The café was naïve about its décor."
    assert list(read_documents([write(tmp_path / "a.txt", text, encoding)])) == [text]


def test_folders_are_read_in_order_without_hidden_foreign_or_empty_files(tmp_path: Path) -> None:
    root = tmp_path / ".cache"
    for name in ["c.txt", "B/z.md", "a.txt", ".x.txt", ".git/y.txt", "photo.png"]:
        write(root / name, name)
    write(root / "empty.csv", "")
    write(root / "empty.txt", "")
    assert list(read_documents([root])) == ["B/z.md", "a.txt", "c.txt"]


def test_a_missing_path_is_reported_before_anything_is_read(tmp_path: Path) -> None:
    with pytest.raises(ZiclError, match=r"gone\.txt"):
        next(read_documents([write(tmp_path / "a.txt", "Text."), tmp_path / "gone.txt"]))


def test_a_table_with_two_text_columns_is_an_error(tmp_path: Path) -> None:
    table = write(tmp_path / "a.csv", "pros,cons\nIt is very light,It is very loud\n")
    with pytest.raises(ZiclError, match='name it "text"'):
        list(read_documents([table]))


def test_a_path_without_text_is_an_error(tmp_path: Path) -> None:
    blank = write(tmp_path / "blank.txt", " \n\n")
    for path in (blank, tmp_path):
        with pytest.raises(ZiclError, match="no text"):
            list(read_documents([path]))


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("I saw Dr. Smith.  He was\nlate!", ["I saw Dr. Smith.", "He was late!"]),
        ("Title\n\n---\n\nBody.", ["Title", "Body."]),
        ("你好。世界。", ["你好。", "世界。"]),
        ("Half \ud83d an emoji.", ["Half ? an emoji."]),
        (" \n", []),
    ],
)
def test_split_sentences(document: str, expected: list[str]) -> None:
    assert split_sentences(document) == expected


def test_build_removes_repeats_and_remembers_where_sentences_came_from(tmp_path: Path) -> None:
    first = write(tmp_path / "a.txt", "One. Two.\nThree.")
    second = write(tmp_path / "b.txt", "Two. Four.")
    index = Index.build([tmp_path], HashEncoder())
    assert index.sentences == ["One.", "Two.", "Three.", "Four."]
    assert (len(index), index.encoder_name) == (4, "hash")
    assert [index.document(i) for i in range(4)] == [0, 0, 1, 2]
    assert [Path(index.source(i)) for i in range(4)] == [first, first, first, second]


def test_a_corpus_needs_a_sentence() -> None:
    with pytest.raises(ZiclError, match="no sentences"):
        index_of("---")


def test_the_neighbour_is_the_preceding_sentence_else_the_following() -> None:
    index = index_of("One. Two. Three.", "Alone.")
    assert neighbours(index) == {"One.": "Two.", "Two.": "One.", "Three.": "Two.", "Alone.": None}


def test_repeats_neither_invent_nor_hide_neighbours() -> None:
    index = index_of("Thanks.", "One. Thanks. Two.", "Echo. Echo.", "Again. Again. Done.")
    assert neighbours(index) == {
        "Thanks.": "One.",
        "One.": "Thanks.",
        "Two.": "Thanks.",
        "Echo.": None,
        "Again.": "Done.",
        "Done.": "Again.",
    }


@settings(deadline=None, max_examples=50)
@given(seed=st.integers(0, 1000), size=st.integers(1, 30), k=st.integers(0, 35))
def test_blocked_search_matches_a_stable_sort(seed: int, size: int, k: int) -> None:
    rng = np.random.default_rng(seed)
    # Unit vectors with only five possible scores, so that ties cross every block boundary.
    vectors, queries = (rng.choice([-0.5, 0.5], (n, 4)).astype(np.float32) for n in (size, 5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "CORPUS_BLOCK", 7)
        patch.setattr(search, "QUERY_BLOCK", 2)
        hits = search.nearest(queries, vectors, np.arange(size), k)
    assert hits.tolist() == np.argsort(-queries @ vectors.T, kind="stable")[:, :k].tolist()


def test_close_hits_keep_their_order_in_any_batch() -> None:
    rng = np.random.default_rng(0)
    rows = rng.normal(size=64) + 1e-3 * rng.normal(size=(300, 64))
    vectors = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    ids = np.arange(300)
    alone = [search.nearest(vectors[i : i + 1], vectors, ids, 16)[0].tolist() for i in range(20)]
    assert search.nearest(vectors[:20], vectors, ids, 16).tolist() == alone


def test_search_can_pass_over_sentences_that_stand_alone() -> None:
    index = index_of("One. Two.", "Alone.")
    query = HashEncoder().embed(["Alone."])
    [hits] = index.search(query, 5).tolist()
    assert (hits[0], sorted(hits)) == (2, [0, 1, 2])
    assert index.search(query, 5, with_neighbour=True).tolist() == [hits[1:]]


def test_an_index_survives_saving_and_pickling(tmp_path: Path) -> None:
    index, folder = index_of("One. Café.", "Alone."), tmp_path / "new" / "index"
    assert not is_index(folder)
    index.save(folder)
    assert is_index(folder)
    loaded = Index.load(folder)
    assert isinstance(loaded.vectors, np.memmap)
    for copy in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert neighbours(copy) == {"One.": "Café.", "Café.": "One.", "Alone.": None}
        assert (copy.encoder_name, copy.source(2)) == ("hash", "d1")
        assert copy.search(index.vectors, 1).tolist() == [[0], [1], [2]]


def test_saving_replaces_an_index_and_nothing_else(tmp_path: Path) -> None:
    index_of("Old.").save(tmp_path)
    notes = write(tmp_path / "notes.txt", "mine")
    index_of("New.").save(tmp_path)
    assert len(list(tmp_path.glob("*.npy"))) == 1
    Index.load(tmp_path).save(tmp_path)
    assert Index.load(tmp_path).sentences == ["New."]
    assert notes.read_text() == "mine"


def test_saving_refuses_other_files_and_folders(tmp_path: Path) -> None:
    notes = write(tmp_path / "notes.txt", "mine")
    with pytest.raises(ZiclError, match="not empty"):
        index_of("One.").save(tmp_path)
    with pytest.raises(ZiclError, match="Cannot save"):
        index_of("One.").save(notes)
    assert list(tmp_path.iterdir()) == [notes]


@pytest.mark.parametrize("step", ["write_text", "replace"])
def test_a_failed_save_keeps_the_old_index(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, step: str
) -> None:
    def fail(*args: object, **kwargs: object) -> None:
        raise OSError(28, "No space left on device")

    index_of("Old.").save(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setattr(Path, step, fail)
    with pytest.raises(ZiclError, match="No space left"):
        index_of("New.").save(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("pattern", ["*.json", "*.npy"])
@pytest.mark.parametrize("kept", [0, 20, -4])
def test_a_truncated_index_is_reported(tmp_path: Path, pattern: str, kept: int) -> None:
    index_of("One. Two.").save(tmp_path)
    [file] = tmp_path.glob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(ZiclError, match="damaged"):
        Index.load(tmp_path)


ONE_SENTENCE = {"texts": ["One."], "documents": [0], "neighbours": [None], "sources": ["d0"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer zicl"),
        ({"vectors": "../other.npy"}, "damaged"),
        ({"sentences": ONE_SENTENCE | {"texts": ["One.", "Two."]}}, "damaged"),
        ({"sentences": ONE_SENTENCE | {"neighbours": [7]}}, "damaged"),
        ({"sentences": ONE_SENTENCE | {"sources": []}}, "damaged"),
    ],
)
def test_a_changed_manifest_is_reported(
    tmp_path: Path, change: dict[str, Any], message: str
) -> None:
    index_of("One.").save(tmp_path)
    manifest = tmp_path / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(ZiclError, match=message):
        Index.load(tmp_path)


def test_loading_a_plain_folder_is_an_error(tmp_path: Path) -> None:
    with pytest.raises(ZiclError, match="not an index"):
        Index.load(tmp_path)
