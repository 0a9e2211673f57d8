"""The benchmark tasks, as laid out in the folder given by --data."""

import json
from dataclasses import dataclass
from pathlib import Path

from zicl.corpus import split_sentences

RESULTS = Path(__file__).parent / "results"

# Tasks that are absent from the training data listed on the deberta peer's model card.
UNSEEN = ("cr", "sst5", "tweet", "tweet_emotion", "trec", "dbpedia", "bbc", "complaints")
SHORT = (
    *("sst2", "cr", "sst5", "tweet", "tweet_emotion"),
    *("agnews", "trec", "financial_phrasebank", "sms_spam"),
)
OTHER = ("mr", "yelp", "yelp5", "amazon", "amazon5")
UP_TO_14_LABELS = tuple(dict.fromkeys(SHORT + UNSEEN + OTHER))


@dataclass(frozen=True)
class Dataset:
    name: str
    labels: list[str]
    texts: list[str]
    gold: list[str]

    def last(self, count: int) -> "Dataset":
        """The rows that are reported on; development used rows from the start of a file."""
        return Dataset(self.name, self.labels, self.texts[-count:], self.gold[-count:])


def read_lines(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def load(data: Path, name: str) -> Dataset:
    labels = json.loads((data / "tasks.json").read_text("utf-8"))[name]["labels"]
    rows = read_lines(data / "tasks" / f"{name}.jsonl")
    return Dataset(name, labels, [row["text"] for row in rows], [row["label"] for row in rows])


# A task, the corpus of its domain, and how many sentences a filler row has, most wanted first.
LARGE_FILES = {
    "tweet": ("tweets", (1, 2)),
    "yelp": ("yelp", (5, 6, 4)),
    "sst2": ("imdb", (1, 2, 3)),
    "agnews": ("news", (2, 1, 3)),
}


def large_file(data: Path, name: str, size: int) -> list[str]:
    """Distinct rows: runs of sentences from the task's domain, then the task's own rows."""
    domain, lengths = LARGE_FILES[name]
    documents = [row["text"] for row in read_lines(data / "corpus" / f"{domain}.jsonl")]
    sentences = [sentence for document in documents for sentence in split_sentences(document)]
    own = load(data, name).texts
    runs = (" ".join(sentences[i : i + n]) for n in lengths for i in range(len(sentences)))
    return list(dict.fromkeys([*own, *runs]))[len(own) : size] + own
