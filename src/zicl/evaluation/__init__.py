"""Score predictions against gold labels, and show the result."""

from zicl.evaluation.estimates import Estimate
from zicl.evaluation.metrics import LabelScores, Report, evaluate
from zicl.evaluation.picture import check_picture_path, save_confusion_picture
from zicl.evaluation.report import print_report
from zicl.evaluation.rows import PairedRows, blind_sample, pair_rows
from zicl.evaluation.sets import MatchReport, SetReport, evaluate_matches, evaluate_sets

__all__ = [
    "Estimate",
    "LabelScores",
    "MatchReport",
    "PairedRows",
    "Report",
    "SetReport",
    "blind_sample",
    "check_picture_path",
    "evaluate",
    "evaluate_matches",
    "evaluate_sets",
    "pair_rows",
    "print_report",
    "save_confusion_picture",
]
