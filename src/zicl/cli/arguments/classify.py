"""The arguments of `zicl classify`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from zicl.cli.arguments.classifier import add_classifier_options
from zicl.cli.arguments.cluster import add_cluster_options, location

HELP = "Label each row of a file."


def add_arguments(parser: ArgumentParser) -> None:
    add_job_arguments(parser)
    add = parser.add_argument
    add("--scores", action="store_true", help="add every label's probability")
    add(
        "--summary",
        type=Path,
        metavar="FILE",
        help="the labels' shares: a chart in .html, or a table in any output format",
    )
    add("--summary-by", metavar="COLUMN", help="the shares for each value of this column too")
    add_classifier_options(parser)


def add_job_arguments(parser: ArgumentParser) -> None:
    """What every command takes that gives a file back with a result a row."""
    add = parser.add_argument
    add(
        "input",
        type=location,
        metavar="PATH",
        help="a .csv, .tsv, .xlsx, .jsonl, .json, .parquet or .txt file, or a folder of "
        "documents; - reads a text a line; with --ray, also a folder or URL of Parquet",
    )
    add(
        "-o",
        "--output",
        type=location,
        metavar="PATH",
        help="its extension sets the format; a job that is stopped can then carry on; with --ray, "
        "also a folder or URL for Parquet parts (default: standard output)",
    )
    add("--limit", type=_count, metavar="N", help="try the first N rows, and estimate the rest")
    add("--exact-cells", action="store_true", help="no apostrophe before a CSV cell like =1+1")
    add_cluster_options(parser)
    parser.set_defaults(scores=False, summary=None, summary_by=None)


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**63:
        raise ArgumentTypeError(f"{text!r} is not a number of rows, 1 or more")
    return int(text)
