"""`zicl generate`: the job of `classify`, on a task whose answers the model writes."""

from zicl.cli.commands.classify import run

__all__ = ["run"]
