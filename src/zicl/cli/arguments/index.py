"""The arguments of `zicl index`."""

from argparse import ArgumentParser
from pathlib import Path

from zicl.cli.arguments.cluster import add_cluster_options
from zicl.settings import DTYPES

HELP = "Prepare a corpus once, for many runs."


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> ArgumentParser:
        parser = actions.add_parser(name, help=summary, description=summary)
        if name != "build":
            parser.add_argument("folder", type=Path, metavar="FOLDER", help="the index")
        return parser

    build = action("build", "Split raw text into sentences and embed them.")
    build.add_argument("-o", "--output", dest="folder", type=Path, required=True, metavar="FOLDER")
    _add_reading_options(build)
    _add_reading_options(action("add", "Add raw text to an index."))

    info = action("info", "Describe an index, and how well it covers a file.")
    info.add_argument("--coverage", type=Path, metavar="FILE", help="the texts to be classified")
    _add_text_options(info)
    _add_search_options(info)

    search = action("search", "Show the sentences nearest to a text.")
    search.add_argument("text", metavar="TEXT")
    search.add_argument("-k", type=int, default=16, metavar="N", help="how many (default: 16)")
    _add_search_options(search)


def _add_reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="files and folders of raw text")
    _add_text_options(parser)
    add("--domain", metavar="NAME", help="default: each file's or subfolder's name")
    add("--domain-column", metavar="NAME", help="a table's column that names each row's domain")
    _add_encoder_options(parser)
    add_cluster_options(parser)


def _add_search_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--domain", action="append", default=[], metavar="NAME", help="only this one; repeats")
    add("--corpus-share", type=float, default=1.0, metavar="P", help="only this share, up to 1")
    add("--seed", type=int, default=0, metavar="N", help="draws the share (default: 0)")
    add("--json", action="store_true", help="print JSON, as in a pipe")
    _add_encoder_options(parser)


def _add_text_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--text-column", action="append", default=[], metavar="NAME", help="repeats")
    add("--encoding", metavar="NAME", help="default: UTF-8, UTF-16 or Windows-1252, as detected")


def _add_encoder_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--encoder", metavar="NAME", help="a sentence encoder's name or folder")
    add("--device", help="cpu, cuda, cuda:1 or mps (default: the fastest)")
    add("--dtype", choices=DTYPES, default="auto", help="float32 turns reduced precision off")
