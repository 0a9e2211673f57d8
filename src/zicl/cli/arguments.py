"""The command line's grammar."""

import json
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any, NoReturn

from zicl import __version__
from zicl.errors import ZiclError
from zicl.settings import DTYPES, INFERENCES, METHODS, MODELS


class Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ZiclError(f"{message}; see '{self.prog} --help'.")


def build_parser() -> Parser:
    parser = Parser(prog="zicl", description="Label text with no training data.")
    parser.add_argument("--version", action="version", version=f"zicl {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(group: Any, name: str, run: str, summary: str) -> Parser:
        sub: Parser = group.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=run)
        return sub

    classify = command(commands, "classify", "classify", "Label each row of a file.")
    add = classify.add_argument
    add("input", type=Path, help="a .csv, .tsv, .jsonl or .txt file; - reads a text a line")
    add("-o", "--output", type=Path, help="a .csv, .tsv or .jsonl file (default: standard output)")
    add("--scores", action="store_true", help="add every label's probability")
    _add_classifier_options(classify)

    explain = command(commands, "explain", "explain", "Show how one text gets its label.")
    explain.add_argument("text")
    explain.add_argument("--input", type=Path, metavar="FILE", help="fit on it, as classify would")
    _add_classifier_options(explain)

    evaluate = command(commands, "evaluate", "evaluate", "Score predictions against known labels.")
    add = evaluate.add_argument
    add("input", type=Path, help="a file to label and score, or an output of classify")
    add("--gold-column", metavar="NAME", help="the column of right answers")
    add("--prediction-column", metavar="NAME", help="score this column instead of labelling")
    add("--picture", type=Path, metavar="FILE", help="draw the confusion matrix (.png, .svg, .pdf)")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--sample", type=int, metavar="N", help="only export N random rows to label blind")
    add("-o", "--output", type=Path, help="where --sample goes")
    _add_classifier_options(evaluate)

    index = commands.add_parser("index", help="Prepare a corpus once, for many runs.")
    actions = index.add_subparsers(required=True, metavar="ACTION")
    build = command(
        actions, "build", "build_index", "Split raw text into sentences and embed them."
    )
    add = build.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="files and folders of raw text")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add("--encoder", metavar="NAME", help="a sentence encoder's name or folder")
    add("--device", help="cpu, cuda, cuda:1 or mps")
    return parser


def _add_classifier_options(parser: Parser) -> None:
    group = parser.add_argument_group("the labels")
    add = group.add_mutually_exclusive_group().add_argument
    add("--labels", metavar="A,B,C", help="the labels, separated by commas")
    add(
        "--label", action="append", metavar="NAME", help="one label, which may hold commas; repeats"
    )
    add("--task", type=Path, metavar="FILE", help="TOML or a codebook sheet, with definitions")
    add("--load", type=Path, metavar="FOLDER", help="reuse a classifier kept with --save")
    add = group.add_argument
    add("--question", metavar="TEXT", help='such as "What is this ticket about?"')
    add("--synonym", action="append", type=_assignment, metavar="LABEL=WORD", help="repeats")
    add("--examples", type=Path, metavar="FILE", help='labelled rows, with a "label" column')

    add = parser.add_argument_group("the job").add_argument
    add("--text-column", action="append", default=[], metavar="NAME", help="repeats")
    add("--quality", choices=list(MODELS), help="default: standard")
    add("--min-confidence", type=float, metavar="P", help="leave less sure rows unlabelled")
    add("--save", type=Path, metavar="FOLDER", help="keep the fitted classifier")

    add = parser.add_argument_group("the method").add_argument
    add("--method", choices=METHODS, help="default: auto; the others are the paper's")
    add("--corpus", nargs="+", action="extend", metavar="PATH", help="raw text, or an index")
    add("--inference", choices=INFERENCES, help="default: direct")
    add("-k", type=int, metavar="N", help="demonstrations (default: about 8; 16 for the paper's)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--text-prefix", metavar="TEXT", help='before each text in the prompt, such as "Review:"')
    add("--label-prefix", metavar="TEXT", help='before each label, such as "Sentiment:"')
    add(
        "--no-shortcuts",
        dest="shortcuts",
        action="store_const",
        const=False,
        help="run every row through the whole model",
    )

    add = parser.add_argument_group("the models").add_argument
    add("--model", metavar="NAME[@REVISION]|FOLDER", help="any causal language model")
    add("--encoder", metavar="NAME", help="a sentence encoder's name or folder")
    add("--device", help="cpu, cuda, cuda:1 or mps (default: the fastest)")
    add("--dtype", choices=DTYPES, help="default: auto; float32 turns reduced precision off")
    add(
        "--load-arg",
        dest="load_args",
        action="append",
        type=_load_argument,
        metavar="KEY=VALUE",
        help="passed to transformers' from_pretrained; repeats",
    )


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} has no '='")
    return key, value


def _load_argument(text: str) -> tuple[str, Any]:
    key, value = _assignment(text)
    try:
        return key, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return key, value
