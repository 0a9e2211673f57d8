"""The arguments of `zicl serve`."""

from argparse import ArgumentParser
from pathlib import Path

HELP = "Serve an HTTP API and a web page."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--load", type=Path, metavar="FOLDER")
