"""Turn cells into text and JSON without changing what they hold."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

Row = dict[str, Any]
# The column that keeps a line which could not be parsed.
UNREADABLE = "unreadable_line"

_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def row_text(row: Mapping[str, Any], columns: Sequence[str]) -> str:
    """Join a row's non-blank cells in `columns` with newlines."""
    # Some databases store text in Parquet as plain bytes.
    values = map(row.get, columns)
    cells = (x.decode(errors="replace") if type(x) is bytes else cell_text(x) for x in values)
    text = "\n".join(cell for cell in cells if cell.strip())
    # JSON can hold half an emoji, cut by a length limit, and tokenizers refuse it.
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def cell_text(value: object) -> str:
    """Return a cell as text: null and NaN are blank, and times are in ISO 8601."""
    match value:
        case str():
            return value
        case None:
            return ""
        case float():
            return "" if math.isnan(value) else str(value)
        case bool() | list() | tuple() | dict():
            return to_json(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return _hours_minutes_seconds(value)
        case bytes():
            return b64encode(value).decode()
    return str(value)


def encodable(text: str) -> str:
    """Write half an emoji, which JSON can hold and UTF-8 cannot, as the escape it came as."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def exact_number(digits: str) -> float | Decimal:
    """Parse a JSON number, as a `Decimal` if a float would change its digits."""
    number = float(digits)
    return number if repr(number) == digits else Decimal(digits)


def fits_float(number: int | Decimal) -> bool:
    """Whether the number comes back from a float with its value."""
    return Decimal(repr(float(Decimal(number)))) == number


def to_json(value: object) -> str:
    """Return one line of JSON, with every digit of each number; a date or the like is a string."""
    try:
        return _encode(value)
    except (TypeError, ValueError):
        if isinstance(value, Decimal):
            return str(value)
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(to_json, value)) + "]"
        if isinstance(value, dict):
            pairs = (f"{_encode(cell_text(key))}: {to_json(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        return _encode(cell_text(value) or None)


def _hours_minutes_seconds(span: timedelta) -> str:
    hours, rest = divmod(abs(span), timedelta(hours=1))
    return f"{'-' if span < timedelta() else ''}{hours}{str(rest).removeprefix('0')}"
