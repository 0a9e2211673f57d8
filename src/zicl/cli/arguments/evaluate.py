"""The arguments of `zicl evaluate`."""

from argparse import ArgumentParser
from pathlib import Path

from zicl.cli.arguments.classifier import add_classifier_options

HELP = "Score predictions against known labels."


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, help="a file to label and score, or an output of classify")
    add("--gold-column", metavar="NAME", help="the column of right answers")
    add("--prediction-column", metavar="NAME", help="score this column instead of labelling")
    add("--exact-match", action="store_true", help="score free text, such as generate's answers")
    add("--picture", type=Path, metavar="FILE", help="draw the confusion matrix (.png, .svg, .pdf)")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--sample", type=int, metavar="N", help="only export N random rows to label blind")
    add("-o", "--output", type=Path, help="where --sample goes")
    add_classifier_options(parser)
