"""The arguments of `zicl explain`."""

from argparse import ArgumentParser
from pathlib import Path

from zicl.cli.arguments.classifier import add_classifier_options

HELP = "Show how one text gets its label."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text")
    parser.add_argument("--input", type=Path, metavar="FILE", help="fit on it, as classify would")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--pair", metavar="TEXT", help="the second text of a pair")
    add("--choice", action="append", metavar="TEXT", help="one of the text's options; repeats")
    add_classifier_options(parser)
