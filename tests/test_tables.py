"""Reading files as people save them, and writing them back unchanged."""

import csv
import io
import sys
import tracemalloc
from pathlib import Path
from typing import Any

import pytest

from zicl.errors import ZiclError
from zicl.tables import open_table, open_writer, row_text
from zicl.tables.text_file import BLOCK_BYTES

CLEAN = 'id,text\n007,"Café, très bon"\nNA,Slow; never again\n'
ROWS = [{"id": "007", "text": "Café, très bon"}, {"id": "NA", "text": "Slow; never again"}]


def save(folder: Path, content: str, name: str = "in.csv", encoding: str = "utf-8") -> Path:
    path = folder / name
    path.write_bytes(content.encode(encoding))
    return path


def rows_of(path: Path) -> list[dict[str, Any]]:
    with open_table(path) as table:
        return list(table.rows())


def cells_of(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def copy_with_prediction(source: Path, target: Path) -> None:
    with (
        open_table(source) as table,
        open_writer(target, table, {"prediction": str}) as writer,
    ):
        for row in table.rows():
            writer.write(row, {"prediction": "bug"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path: Path, encoding: str) -> None:
    assert rows_of(save(tmp_path, CLEAN, "IN.CSV", encoding)) == ROWS


@pytest.mark.parametrize("text", ["€", "£5", "★★★☆ ½", "👍", "café, charset=windows-1252"])
def test_short_utf8_is_not_garbled(tmp_path: Path, text: str) -> None:
    assert rows_of(save(tmp_path, text, "in.txt")) == [{"text": text}]


def test_another_legacy_encoding_is_refused(tmp_path: Path) -> None:
    with pytest.raises(ZiclError, match="save it again as UTF-8"):
        open_table(save(tmp_path, "доставка была быстрой", encoding="cp1251"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_first_accent_far_into_the_file(tmp_path: Path, encoding: str) -> None:
    lines = ["plain " * (BLOCK_BYTES // 5), "The café was closed"]
    path = save(tmp_path, "\n".join(lines), "in.txt", encoding)
    assert [row["text"] for row in rows_of(path)] == lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_encoding_sample_cuts_no_character(tmp_path: Path, encoding: str) -> None:
    path = save(tmp_path, "今天的服务很好👍\n" * 8000, "in.txt", encoding)
    assert rows_of(path) == [{"text": "今天的服务很好👍"}] * 8000


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.rstrip(),
        "\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "Tickets\nExported today\n\n" + CLEAN,
        "Tickets,\n,\n" + CLEAN,
        "Tickets, March 2026\n" + CLEAN,
        "Comments\n" + CLEAN,
        'id;text\n007;Café, très bon\nNA;"Slow; never again"\n',
        'Tickets, March\nid;text\n007;Café, très bon\nNA;"Slow; never again"\n',
        "id\ttext\n007\tCafé, très bon\nNA\tSlow; never again\n",
        "id|text\n007|Café, très bon\nNA|Slow; never again\n",
        "sep=~\nid~text\n007~Café, très bon\nNA~Slow; never again\n",
        'id, text\n007, "Café, très bon"\nNA, Slow; never again\n',
        'id,text\n007,"Café, très bon",\nNA,Slow; never again,,\n',
    ],
)
def test_untidy_sheets_read_like_the_clean_one(tmp_path: Path, content: str) -> None:
    assert rows_of(save(tmp_path, content)) == ROWS


def test_notes_say_what_was_left_out(tmp_path: Path) -> None:
    table = open_table(save(tmp_path, f"Tickets\n\n{CLEAN},\n"))
    assert list(table.rows()) == list(table.rows()) == ROWS
    assert table.notes == [
        "The header is on line 3; the lines above it were left out.",
        "Rows with no cell filled in were left out: 1.",
    ]
    assert open_table(save(tmp_path, CLEAN)).notes == []
    assert "read as the header" in open_table(save(tmp_path, "1,Too slow\n2,Fine\n")).notes[0]


@pytest.mark.parametrize("header", ["text", "Remarks", "What did you think?"])
@pytest.mark.parametrize(
    "texts",
    [
        ["Good, cheap", "Slow, rude", "Fine, thanks"],
        ["first", "second; with more", "third"],
        ["before", "", "after"],
        ['"Great" it was not', "fine"],
        ['"never closed', "next row"],
    ],
)
def test_one_column_keeps_every_text(tmp_path: Path, header: str, texts: list[str]) -> None:
    path = save(tmp_path, "\n".join([header, *texts]) + "\n\n")
    assert rows_of(path) == [{header: text} for text in texts]


@pytest.mark.parametrize(
    "texts", [['"Great" it was not', "fine"], ['"stray', "middle", 'a screen of 15"']]
)
def test_unquoted_tsv_keeps_every_row(tmp_path: Path, texts: list[str]) -> None:
    content = "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts)
    assert [row["text"] for row in rows_of(save(tmp_path, content, "in.tsv"))] == texts


def test_short_rows_blank_texts_and_big_cells(tmp_path: Path) -> None:
    big = "word " * 40_000
    path = save(tmp_path, f'id,text\n1\n2,\n3,"a\r\n\r\nb"\n4,{big}\n')
    assert [row["text"] for row in rows_of(path)] == ["", "", "a\r\n\r\nb", big]


def test_blank_and_repeated_names_survive(tmp_path: Path) -> None:
    source = save(tmp_path, ",text,text,text_2\n0,a,b,c\n")
    assert rows_of(source) == [{"column_1": "0", "text": "a", "text_3": "b", "text_2": "c"}]
    copy_with_prediction(source, source)
    assert cells_of(source) == [
        ["", "text", "text", "text_2", "prediction"],
        ["0", "a", "b", "c", "bug"],
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "", "is empty"),
        ("in.csv", 'id,text\n1,fine\n2,"open\n3,lost\n', "Line 3 .* quotation mark"),
        ("in.csv", 'id,text\n1,"a\nb"\n2,good, cheap\n', "Line 4 .* 3 cells but the header has 2"),
        ("in.csv", "i\0d\0,\0t\0\n\0", "UTF-8"),
        ("in.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 .* not valid JSON"),
        ("in.jsonl", '[{"text": "a"}]', "starts a JSON array"),
        ("in.jsonl", "5", "not a JSON object"),
        ("in.xlsx", "", "one of .csv"),
    ],
)
def test_broken_files_are_explained(tmp_path: Path, name: str, content: str, message: str) -> None:
    with pytest.raises(ZiclError, match=message):
        rows_of(save(tmp_path, content, name))


def test_missing_file(tmp_path: Path) -> None:
    with pytest.raises(ZiclError, match="Cannot read"):
        open_table(tmp_path / "missing.csv")


def test_standard_input_can_be_read_twice(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("a, b\r\n\ncafé".encode())))
    expected = [{"text": "a, b"}, {"text": ""}, {"text": "café"}]
    with open_table(Path("-")) as table:
        assert list(table.rows()) == list(table.rows()) == expected


def test_memory_does_not_grow_with_the_file(tmp_path: Path) -> None:
    source = save(tmp_path, "id,text\n" + f"1,{'word ' * 400}\n" * 2500)
    tracemalloc.start()
    try:
        copy_with_prediction(source, tmp_path / "out.csv")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < source.stat().st_size / 2


@pytest.mark.parametrize(
    ("content", "requested", "expected"),
    [
        ("title, TEXT \nA long title here,b\n", [], [" TEXT "]),
        ("who,when,said\nAnn Lee,1 May 2026,It broke after a week\n", [], ["said"]),
        ("id,Review\n1,Good\n", [], ["Review"]),
        ("id,city,内容\n1,北京,今天的服务非常好\n", [], ["内容"]),
        ("Subject,Body\na,b\n", ["body ", "SUBJECT"], ["Body", "Subject"]),
    ],
)
def test_text_columns(
    tmp_path: Path, content: str, requested: list[str], expected: list[str]
) -> None:
    columns = open_table(save(tmp_path, content)).text_columns(requested)
    assert [column.strip() for column in columns] == [column.strip() for column in expected]


def test_unclear_text_column_lists_the_columns(tmp_path: Path) -> None:
    table = open_table(save(tmp_path, "pros,cons\nIt is very light,It broke after a week\n"))
    with pytest.raises(ZiclError, match="'pros', 'cons' with --text-column"):
        table.text_columns([])
    with pytest.raises(ZiclError, match="no column 'body'; choose from 'pros', 'cons'"):
        table.column("body")


def test_row_text() -> None:
    row = {"a": "Hi \ud83d", "b": None, "c": " ", "d": 0}
    assert row_text(row, ["a", "b", "c", "d", "missing"]) == "Hi \ufffd\n0"


def test_json_values_and_key_order_are_kept(tmp_path: Path) -> None:
    lines = [
        '{"z": 123456789012345678901234567890, "text": "é\u2028\\ud83d"',
        '{"text": null, "more": {"price": [1.10, 0.1234567890123456789012, 0.5]}, "z": true',
    ]
    source = save(tmp_path, "".join(line + "}\n" for line in lines), "in.ndjson")
    assert open_table(source).columns == ["z", "text", "more"]
    copy_with_prediction(source, tmp_path / "out.jsonl")
    expected = "".join(line + ', "prediction": "bug"}\n' for line in lines)
    assert (tmp_path / "out.jsonl").read_bytes() == expected.encode()
