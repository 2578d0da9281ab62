import multiprocessing
import threading

import pytest

from alarmbus.errors import FdepError
from fdep.analysis.parallel import run_each
from tests.support.programs import ROOT


def doubled(number, progress):
    if number < 0:
        raise FdepError("too small")
    if number > 100:
        threading.Event().wait()
    progress(1)
    return 2 * number


@pytest.fixture(autouse=True)
def importable_by_workers(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize("processes", [1, 2])
def test_results_come_in_order_and_progress_reaches_the_end(processes):
    shares = []
    assert run_each(doubled, [3, 1, 2], shares.append, processes) == [6, 2, 4]
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_failure_is_raised_and_ends_the_other_workers():
    before = set(multiprocessing.active_children())
    with pytest.raises(FdepError, match="too small"):
        run_each(doubled, [1000, -1, 1000], lambda share: None, 2)
    assert set(multiprocessing.active_children()) <= before
