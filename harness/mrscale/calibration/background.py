"""Runs calls on other cores while the caller goes on with its own work."""

import atexit
import gc
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import parent_process
from typing import Any, TypeVar

from mrscale_sim.sweep import in_processes

T = TypeVar("T")


@contextmanager
def in_background(calls: Sequence[Callable[[], T]]) -> Iterator[Iterator[T]]:
    """Gives their results. Ctrl-C cancels the unfinished calls."""
    # joblib would pickle them in a thread, which fails if the caller changes their objects then.
    pickled = [(pickle.dumps(call),) for call in calls]
    results = in_processes(_call, pickled, -1 if pickled else 1)
    try:
        yield results
    except Exception:
        # If a call is cancelled just as it starts, joblib's thread can print a traceback.
        with suppress(Exception):
            list(results)
        raise
    finally:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of cancelled calls
            results.close()


def _call(pickled: bytes) -> Any:
    if parent_process():  # the caller's exit waits for this worker's
        atexit.register(gc.freeze)
    return pickle.loads(pickled)()
