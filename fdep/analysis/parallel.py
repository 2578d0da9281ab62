"""Runs one long piece of work for each of several inputs, on several cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, MutableSequence, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from contextlib import closing
from functools import partial
from multiprocessing.connection import Connection
from typing import TypeVar

from fdep.analysis.progress import Progress

Input = TypeVar("Input")
Result = TypeVar("Result")

_PROGRESS_EVERY_S = 0.2
_shares: MutableSequence[float] = []
"""In a worker, the memory in which it tells its parent how far each input has come."""


def run_each(
    work: Callable[[Input, Progress], Result], inputs: Sequence[Input], progress: Progress, processes: int
) -> list[Result]:
    """With more than one process, all must be picklable, and the main script safe to import."""
    if processes == 1 or len(inputs) == 1:

        def advance(done: int, share: float) -> None:
            progress((done + share) / len(inputs))

        return [work(each, partial(advance, done)) for done, each in enumerate(inputs)]

    # A fork would copy the locks of Polars' threads, and could hang on them.
    context = multiprocessing.get_context("spawn")
    shares, (watched, held) = context.RawArray("d", len(inputs)), context.Pipe(duplex=False)
    start = shares, watched, gc.get_threshold()
    with (
        ProcessPoolExecutor(min(processes, len(inputs)), context, _start_worker, start) as pool,
        closing(held),
    ):
        runs = [pool.submit(_run, work, each, place) for place, each in enumerate(inputs)]
        pending = set(runs)
        while pending:
            done, pending = wait(pending, _PROGRESS_EVERY_S, FIRST_EXCEPTION)
            for run in done:
                run.result()
            progress(sum(shares) / len(inputs))
        pool.shutdown()
        return [run.result() for run in runs]


def _start_worker(
    shares: MutableSequence[float], watched: Connection, gc_threshold: tuple[int, int, int]
) -> None:
    """It ends when its parent closes the other end of `watched`: on an error, on Ctrl-C, or by dying."""
    global _shares
    _shares = shares
    gc.set_threshold(*gc_threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        watched.poll(None)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(work: Callable[[Input, Progress], Result], each: Input, place: int) -> Result:
    return work(each, partial(_shares.__setitem__, place))
