"""A file on disk, read as lines of text."""

import math
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from zicl.errors import ZiclError

BLOCK_BYTES = 1 << 16
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_LEGACY_CHAOS = 0.5  # nearly any bytes decode as Windows-1252; above this they are gibberish


class TextFile:
    """A file in UTF-8, UTF-16 or Windows-1252. `name` is what messages call it."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        if path.is_dir():
            raise ZiclError(f"{self.name} is a folder; give the path of a file.")
        try:
            sample = _first_non_ascii_block(path)
        except OSError as error:
            raise ZiclError(
                f"Cannot read {self.name} ({error.strerror}); check the path and its permissions."
            ) from error
        # Left to rank by itself, the library reads short UTF-8 that is rich in symbols (€, ★, ½)
        # as Windows-1252. So it keeps every encoding that decodes, and the strictest one wins.
        matches = charset_normalizer.from_bytes(
            sample,
            cp_isolation=ENCODINGS,
            threshold=math.inf,
            preemptive_behaviour=False,  # a row that mentions "charset=..." is only a row
        )
        match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
        if match is None or (match.encoding == "cp1252" and match.chaos > MAX_LEGACY_CHAOS):
            raise self._undecodable()
        self._encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding

    def lines(self) -> Iterator[str]:
        """Yield each line with the line ending it was saved with."""
        with self.path.open(encoding=self._encoding, newline="") as file:
            try:
                yield from file
            except UnicodeError as error:
                raise self._undecodable() from error

    def _undecodable(self) -> ZiclError:
        return ZiclError(
            f"{self.name} is not text in one of the encodings UTF-8, UTF-16 and Windows-1252; "
            "save it again as UTF-8."
        )


def _first_non_ascii_block(path: Path) -> bytes:
    """Return a bounded sample to decode; plain ASCII would say nothing about the encoding."""
    with path.open("rb") as file:
        while block := bytearray(file.read(BLOCK_BYTES)):
            # Ending on white space, at an even offset, cuts no character in half.
            while block[-1] > ord(" ") and (pair := file.read(2)):
                block += pair
            if not block.isascii():
                return bytes(block)
    return b""
