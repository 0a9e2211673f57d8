"""The arguments of `zicl reproduce`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from zicl.cli.arguments.classifier import add_model_options
from zicl.reproduce.experiments import METHODS, experiments
from zicl.settings import INFERENCES

HELP = "Run the paper's experiments and report on its claims."


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="holds tasks.json, tasks/ and corpus/")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a run resumes here")
    add("--prompts", action="store_true", help="write every row's prompt and log-probabilities")
    add("--report-only", action="store_true", help="score nothing; report what has finished")

    add = parser.add_argument_group("how much to run").add_argument
    add("--preset", choices=["paper"], help="the paper's model, encoder, rows and seeds, for a GPU")
    add("--rows", type=int, metavar="N", help="for each task (default: 100)")
    add("--seeds", type=int, metavar="N", help="default: 2")
    many: dict[str, Any] = {"action": "extend", "type": _names}
    add(
        "--only",
        metavar="NAME,...",
        help=f"experiments ({', '.join(experiments(0))}), "
        f"or rows of the main table ({', '.join(METHODS)})",
        **many,
    )
    add("--tasks", metavar="NAME,...", help="default: those that the paper used for each", **many)
    add("--inference", dest="inferences", action="append", choices=INFERENCES, help="repeats")

    add = parser.add_argument_group("the method").add_argument
    add("--corpus", nargs="+", action="extend", metavar="PATH", help="raw text, or an index")
    add("--hold-out", metavar="DOMAIN,...", help="for the coverage analysis; default: imdb", **many)
    add("--retrieval", metavar="MODULE:FUNCTION", help="adds a row: Z-ICL with your retrieval")
    add("--label-words", metavar="MODULE:FUNCTION", help="the same, with your label words")
    add("-k", type=int, metavar="N", help="demonstrations (default: 16)")
    add("--text-prefix", metavar="TEXT", help='default: "Review:"')
    add("--label-prefix", metavar="TEXT", help='default: "Sentiment:"')
    add_model_options(parser)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
