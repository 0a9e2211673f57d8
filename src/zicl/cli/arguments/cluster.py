"""The arguments that put a job on a Ray cluster."""

from argparse import ArgumentParser
from pathlib import Path


def add_cluster_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("many machines").add_argument
    add(
        "--ray",
        metavar="ADDRESS",
        help="run on a Ray cluster: auto, its head's HOST:PORT, or local to start one here",
    )
    add(
        "--ray-cores",
        type=int,
        metavar="N",
        help="cores for each worker (default: as few as leave each enough memory)",
    )


def location(text: str) -> Path | str:
    """A path; or a URL such as s3://bucket/rows, as typed, since a `Path` would drop a slash."""
    return text if "://" in text else Path(text)
