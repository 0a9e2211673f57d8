"""A job's file work with no model: python -m benchmarks.copy_table INPUT OUTPUT.

Prints the seconds spent reading and writing, which include loading the format's library.
"""

import sys
import time
from pathlib import Path

from zicl.tables import open_table, open_writer

source, output = map(Path, sys.argv[1:])
started = time.perf_counter()
with open_table(source) as table:
    table.fingerprint()
    for _ in table.rows():
        pass
    with open_writer(output, table, {"prediction": str, "confidence": float, "note": str}) as out:
        for number, row in enumerate(table.rows()):
            cells = {"prediction": "neutral", "confidence": number % 9973 / 10_000, "note": ""}
            out.write(row, cells)
print(time.perf_counter() - started)
