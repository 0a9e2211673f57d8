"""Label text with no training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zicl.errors import ZiclError
    from zicl.estimator import ZICLClassifier, classify, generate
    from zicl.hf import pipeline
    from zicl.results import Explanation, Result
    from zicl.task import Label, Task
    from zicl.task_file import read_task

__version__ = "0.1.0"
__all__ = [
    "Explanation",
    "Label",
    "Result",
    "Task",
    "ZICLClassifier",
    "ZiclError",
    "classify",
    "generate",
    "pipeline",
    "read_task",
]

# Imported on first use, so that the command answers --help without loading any library.
_HOMES = {
    "Explanation": "results",
    "Label": "task",
    "Result": "results",
    "Task": "task",
    "ZICLClassifier": "estimator",
    "ZiclError": "errors",
    "classify": "estimator",
    "generate": "estimator",
    "pipeline": "hf",
    "read_task": "task_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zicl' has no attribute {name!r}")
    return getattr(import_module(f"zicl.{_HOMES[name]}"), name)
