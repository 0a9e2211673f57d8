"""Write a file so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from zicl.errors import ZiclError


@contextmanager
def replace_on_success(path: Path, encoding: str) -> Iterator[TextIO]:
    """Yield a temporary file beside `path`, and rename it to `path` if the block succeeds."""
    target = path.resolve()  # write through a symbolic link, not over it
    draft = target.with_name(f"{target.stem[:40]}.{secrets.token_hex(4)}.partial")
    try:
        if target.exists():
            # A read-only file, or one that Excel has locked, should fail before any work.
            target.open("r+b").close()
        # Half an emoji from a JSON input cannot be encoded; its escape is what the input had.
        file = draft.open("x", encoding=encoding, errors="backslashreplace", newline="")
    except OSError as error:
        raise ZiclError(
            f"Cannot write {path} ({error.strerror}); choose a file that no other program has "
            "open, in a folder that exists and that you can write to."
        ) from error
    try:
        with file:
            with suppress(OSError):  # there may be no target yet, or no modes on this disk
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    try:
        draft.replace(target)
    except OSError as error:
        raise ZiclError(
            f"Cannot replace {path} ({error.strerror}); the results are in {draft}, so rename it."
        ) from error
