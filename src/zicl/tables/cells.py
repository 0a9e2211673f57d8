"""Turn cells into text and JSON without changing what they hold."""

import json
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

Row = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def row_text(row: Mapping[str, Any], columns: Sequence[str]) -> str:
    """Join a row's non-blank cells in `columns` with newlines."""
    cells = (cell_text(row.get(column)) for column in columns)
    text = "\n".join(cell for cell in cells if cell.strip())
    # JSON can hold half an emoji, cut by a length limit, and tokenizers refuse it.
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def cell_text(value: object) -> str:
    """Return a cell as text: null is blank, and other values are written as in JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else to_json(value)


def exact_number(digits: str) -> float | Decimal:
    """Parse a JSON number, as a `Decimal` if a float would change its digits."""
    number = float(digits)
    return number if repr(number) == digits else Decimal(digits)


def to_json(value: object) -> str:
    """Return one line of JSON, with every digit of the numbers from `exact_number`."""
    try:
        return _encode(value)
    except TypeError:
        if isinstance(value, Decimal):
            return str(value)
        if isinstance(value, list):
            return "[" + ", ".join(map(to_json, value)) + "]"
        if isinstance(value, dict):
            pairs = (f"{_encode(key)}: {to_json(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        raise
