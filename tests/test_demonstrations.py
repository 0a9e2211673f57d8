from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from zicl.corpus import Index
from zicl.demonstrations import Demonstration, choose, rng_for
from zicl.errors import ZiclError
from zicl.settings import PAPER_METHODS
from zicl.task import Task


class AngleEncoder:
    """Puts "Item 30." at 30 degrees on a circle, so that nearness can be read off the text."""

    name = "angle"

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        angles = np.radians([int(text.split()[1].rstrip(".")) for text in texts])
        return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def index_of(*documents: list[int]) -> Index:
    texts = ["\n\n".join(f"Item {angle}." for angle in document) for document in documents]
    return Index.from_documents([(f"d{i}", text) for i, text in enumerate(texts)], AngleEncoder())


TASK = Task.build(["negative", "positive"], synonyms={"negative": "bad", "positive": "good"})
INDEX = index_of([100, 10, 110], [20, 120], [1], [130, 30])
EXAMPLES = [(f"Example {i}", TASK.names[i % 2]) for i in range(40)]


def run(method: str, texts: Sequence[str], **changes: Any) -> list[list[Demonstration]]:
    options: dict[str, Any] = {"task": TASK, "index": INDEX, "examples": EXAMPLES}
    options |= {"encoder": AngleEncoder(), **changes}
    return choose(method, texts, **options)


def texts_of(demonstrations: list[Demonstration]) -> list[str]:
    return [demonstration.text for demonstration in demonstrations]


def test_the_random_stream_is_fixed_by_text_and_seed() -> None:
    assert rng_for("a text", 0).random() == 0.774279690864255
    assert len({rng_for(text, seed).random() for text in ("a", "\ud83d") for seed in (0, 1)}) == 4


def test_naive_puts_the_nearest_sentence_last() -> None:
    [chosen] = run("naive", ["Item 0."], k=3)
    assert texts_of(chosen) == ["Item 20.", "Item 10.", "Item 1."]
    assert [demonstration.source for demonstration in chosen] == ["d1", "d0", "d2"]


def test_z_icl_shows_neighbours_and_passes_over_hits_that_have_none() -> None:
    # The hits are 1 (alone), 10 (after 100), 20 (first, before 120) and 30 (after 130).
    [chosen] = run("z-icl", ["Item 0."], k=3)
    assert texts_of(chosen) == ["Item 130.", "Item 120.", "Item 100."]
    assert [demonstration.source for demonstration in chosen] == ["d3", "d1", "d0"]


def test_z_icl_finds_neighbours_behind_any_number_of_lone_sentences() -> None:
    index = index_of(*([angle] for angle in range(150)), [160, 170])
    [chosen] = run("z-icl", ["Item 0."], index=index, k=2)
    assert texts_of(chosen) == ["Item 160.", "Item 170."]


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("z-icl", ["bad", "good"]),
        ("naive", TASK.names),
        ("random-inputs", TASK.names),
        ("icl-random", TASK.names),
    ],
)
def test_label_words_are_drawn_independently_and_uniformly(method: str, words: list[str]) -> None:
    draws = [run(method, ["Item 0."], k=2, seed=seed)[0] for seed in range(400)]
    pairs = Counter((first.word, second.word) for first, second in draws)
    assert set(pairs) == {(first, second) for first in words for second in words}
    assert all(70 < count < 130 for count in pairs.values())


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_demonstrations_do_not_depend_on_batch_mates(method: str) -> None:
    texts = ["Item 0.", "Item 115.", "Item 25.", "Item 0."]
    assert run(method, texts, k=5) == [run(method, [text], k=5)[0] for text in texts]


@pytest.mark.parametrize("method", ["random-inputs", "icl-gold", "icl-random"])
def test_baselines_draw_one_set_a_seed(method: str) -> None:
    first, second = run(method, ["Item 0.", "Item 115."], k=5)
    assert first == second
    assert len(set(texts_of(first))) == 5
    assert texts_of(run(method, ["Item 0."], k=5, seed=1)[0]) != texts_of(first)


def test_the_two_oracles_differ_only_in_their_labels() -> None:
    [gold], [random] = run("icl-gold", ["x"]), run("icl-random", ["x"])
    assert texts_of(gold) == texts_of(random)
    assert {(d.text, d.word) for d in gold} <= set(EXAMPLES)
    assert not {(d.text, d.word) for d in random} <= set(EXAMPLES)
    assert run("icl-gold", ["x"], examples=EXAMPLES[::-1]) == [gold]


@pytest.mark.parametrize(
    ("method", "available"),
    [("no-demos", 0), ("naive", 8), ("random-inputs", 8), ("z-icl", 7), ("icl-gold", 40)],
)
def test_the_count_is_k_or_what_is_available(method: str, available: int) -> None:
    assert len(run(method, ["Item 0."], k=100)[0]) == available
    assert run(method, ["Item 0."], k=0) == [[]]
    assert run(method, []) == []


@pytest.mark.parametrize(
    ("method", "changes", "message"),
    [
        ("z-icl", {"task": Task.build(["a", "b", "c"], synonyms={"b": "bee"})}, "for: a, c"),
        ("z-icl", {"index": index_of([1], [2])}, "no document in the corpus has two"),
        ("random-inputs", {"index": None}, "needs a corpus"),
        ("naive", {"encoder": None}, "needs an encoder"),
        ("icl-gold", {"examples": []}, "needs labelled examples"),
        ("icl-gold", {"examples": [("x", "neutral")]}, "'neutral'"),
        ("naive", {"k": -1}, "negative"),
        ("zicl", {}, "Unknown method"),
    ],
)
def test_mistakes_are_reported_even_without_texts(
    method: str, changes: dict[str, Any], message: str
) -> None:
    with pytest.raises(ZiclError, match=message):
        run(method, [], **changes)


def test_the_encoder_must_be_the_one_that_built_the_index() -> None:
    other = AngleEncoder()
    other.name = "other"
    with pytest.raises(ZiclError, match="angle, not other"):
        run("naive", ["Item 0."], encoder=other)
