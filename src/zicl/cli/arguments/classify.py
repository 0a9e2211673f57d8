"""The arguments of `zicl classify`."""

from argparse import ArgumentParser
from pathlib import Path

from zicl.cli.arguments.classifier import add_classifier_options

HELP = "Label each row of a file."


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="a .csv, .tsv, .jsonl or .txt file; - reads a text a line")
    add("-o", "--output", type=Path, help="a .csv, .tsv or .jsonl file (default: standard output)")
    add("--scores", action="store_true", help="add every label's probability")
    add_classifier_options(parser)
