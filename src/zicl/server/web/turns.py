"""Let a long job use the models between other people's requests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock

from zicl.models.steps import watch
from zicl.server.worker import Worker


@contextmanager
def taking_turns(worker: Worker, on_step: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Hold the worker during the block, but go to the back of its queue after every model step.

    A fit is one call of a minute or so, which could not otherwise be paused. The function that
    is yielded ends a turn too, for work that uses no model.
    """
    held, lock = _hold(worker), Lock()

    def next_turn(*progress: object) -> None:
        nonlocal held
        on_step()
        # A served model reports its steps from several threads.
        with lock:
            held.set()
            held = _hold(worker)

    try:
        with watch(next_turn):
            yield next_turn
    finally:
        held.set()


def _hold(worker: Worker) -> Event:
    """Wait for the worker, and keep it idle until the event is set."""
    granted, released = Event(), Event()

    def idle() -> None:
        granted.set()
        released.wait()

    worker.submit(idle).add_done_callback(lambda _: granted.set())
    granted.wait()
    return released
