"""`zicl explain`."""

from argparse import Namespace

from zicl.cli import display
from zicl.cli.job import Job, fields_from, open_input


def run(options: Namespace) -> None:
    if options.input is None:
        job = Job(options, fields_from(options))
        labeller = job.labeller([options.text])
    else:
        with open_input(options.input, options) as table:
            fields = fields_from(options).within(table)
            job = Job(options, fields)
            labeller = job.labeller(fields.read_all(table))
    display.print_explanation(labeller.explain(options.text, job.min_confidence))
