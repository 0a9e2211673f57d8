"""The arguments of `zicl index`."""

from argparse import ArgumentParser
from pathlib import Path

HELP = "Prepare a corpus once, for many runs."


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    add = actions.add_parser(
        "build", help="Split raw text into sentences and embed them."
    ).add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="files and folders of raw text")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add("--encoder", metavar="NAME", help="a sentence encoder's name or folder")
    add("--device", help="cpu, cuda, cuda:1 or mps")
