import os
import threading
import warnings
from functools import partial

import pytest

from mrscale.calibration.background import in_background
from mrscale_sim.sweep import in_processes


@pytest.fixture(autouse=True)
def _all_cores(monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_a_call_runs_in_another_process_and_sees_its_arguments_as_they_were():
    values = dict.fromkeys(range(200_000))
    with in_background([os.getpid, partial(len, values)]) as results:
        values.clear()
        process, count = results
    assert process != os.getpid() and count == 200_000


def threads_of_a_sweep():
    return set(in_processes(threading.get_ident, [()] * 8)), threading.get_ident()


def test_a_call_in_the_background_starts_no_threads_for_its_sweeps():
    with in_background([threads_of_a_sweep]) as results:
        ((used, own),) = results
    assert used == {own}


def test_the_callers_error_comes_first_and_without_a_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with pytest.raises(ZeroDivisionError), in_background([partial(int, "no number")]):
            raise ZeroDivisionError
    assert not caught
