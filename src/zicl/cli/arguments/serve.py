"""The arguments of `zicl serve`."""

from argparse import ArgumentParser
from pathlib import Path

from zicl.cli.arguments.classifier import add_method_options, add_model_options
from zicl.settings import MODELS

HELP = "Serve an HTTP API and a web page."


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--load", type=Path, metavar="FOLDER", help="serve a classifier kept with --save")
    add("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes a free one")
    add(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="default: 127.0.0.1; any other machine's access needs a token in $ZICL_SERVER_TOKEN",
    )
    add(
        "--workspace",
        type=Path,
        default="~/.zicl/workspace",
        metavar="FOLDER",
        help="where the page keeps files and corrections (default: %(default)s)",
    )
    add("--quality", choices=list(MODELS), help="default: standard")
    add_method_options(parser)
    add_model_options(parser)
