"""The arguments of `zicl reproduce`."""

from argparse import ArgumentParser
from pathlib import Path

HELP = "Run the paper's experiments and report on its claims."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
