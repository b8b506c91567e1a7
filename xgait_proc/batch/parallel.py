"""Mapping one function over many items: here, on every core, or on a Dask cluster."""

import multiprocessing
import operator
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from rigs import XgaitError, import_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER_START_S = 1.5
"""How long workers take to start. Less than twice this much work is done without them."""
CONNECT_TIMEOUT_S = 10
WORKERS_TIMEOUT_S = 60

_MAX_CHUNK = 16
_CHUNKS_PER_WORKER = 8
_HEAP_BYTES = 30 << 20
"""Just under the 32 MB to which glibc raises its threshold for mapping memory."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_items(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    on_crash: Callable[[Item], Result],
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield each item's index and result as it is ready. Every process uses one thread.

    :param function: importable by name, as workers are fresh processes.
    :param on_crash: gives the result for an item that kills its worker whenever it is tried.
    :param jobs: local processes. Default: one for each core, if there is enough to do.
    :param scheduler: a Dask scheduler's address, to use its workers instead.
    """
    if scheduler:
        yield from _on_cluster(function, items, on_crash, scheduler)
        return
    # A pool hangs on what cannot be pickled, and only in runs that are long enough to start one.
    pickle.dumps((function, items[:1]))
    _keep_heap()
    workers = jobs or usable_cores()
    done = 0
    spent_s = 0.0
    with threadpool_limits(1):
        while done < len(items):
            if workers > 1 and done > 1:
                remaining_s = spent_s / (done - 1) * (len(items) - done)
                if jobs or remaining_s > 2 * WORKER_START_S:
                    break
            began = time.perf_counter()
            result = function(items[done])
            # The first item also compiles or loads the kernels, so its time predicts nothing.
            if done > 0:
                spent_s += time.perf_counter() - began
            yield done, result
            done += 1
    yield from _in_pool(function, items, on_crash, list(range(done, len(items))), workers)


def _run_chunk(function: Callable[[Item], Result], chunk: Sequence[Item]) -> list[Result]:
    _keep_heap()
    with threadpool_limits(1):
        return [function(item) for item in chunk]


def _keep_heap() -> None:
    """Free one large block, after which glibc keeps its heap between items."""
    np.empty(_HEAP_BYTES, np.uint8)


def _chunks(indices: list[int], workers: int) -> list[list[int]]:
    size = max(min(len(indices) // (_CHUNKS_PER_WORKER * workers), _MAX_CHUNK), 1)
    return [indices[first : first + size] for first in range(0, len(indices), size)]


def _start_worker() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _in_pool(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    on_crash: Callable[[Item], Result],
    pending: list[int],
    workers: int,
) -> Iterator[tuple[int, Result]]:
    suspects = 0
    while pending:
        # After a crash, what was in flight goes one by one through one worker, to find the cause.
        alone = suspects > 0
        chunks = [[index] for index in pending[:suspects]] if alone else _chunks(pending, workers)
        finished: set[int] = set()
        size = 1 if alone else min(workers, len(chunks))
        pool = ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _start_worker)
        try:
            futures = {pool.submit(_run_chunk, function, [items[i] for i in c]): c for c in chunks}
            for future in futures if alone else as_completed(futures):
                yield from zip(futures[future], future.result(), strict=True)
                finished.update(futures[future])
            suspects = 0
        except BrokenProcessPool:
            if not alone:
                suspects = (workers + 1) * len(chunks[0])
            else:
                suspects = 0
                culprit = pending[len(finished)]
                finished.add(culprit)
                yield culprit, on_crash(items[culprit])
        finally:
            pool.shutdown(cancel_futures=True)
        pending = [index for index in pending if index not in finished]


def _on_cluster(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    on_crash: Callable[[Item], Result],
    scheduler: str,
) -> Iterator[tuple[int, Result]]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        client.wait_for_workers(1, timeout=WORKERS_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise XgaitError(
            f"No Dask scheduler with workers at '{scheduler}' ({error}). Start 'dask scheduler' "
            "and 'dask worker ADDRESS', and give the address as tcp://HOST:PORT."
        ) from None
    with client:
        chunks = _chunks(list(range(len(items))), sum(client.nthreads().values()))
        while chunks:
            # Bound with `partial`, since Dask would look for tasks inside a plain argument.
            calls = [partial(_run_chunk, function, [items[i] for i in chunk]) for chunk in chunks]
            futures = dict(zip(client.map(operator.call, calls, pure=False), chunks, strict=True))
            chunks = []
            for future in distributed.as_completed(list(futures), loop=client.loop):
                chunk = futures.pop(future)
                try:
                    yield from zip(chunk, future.result(), strict=True)
                except distributed.KilledWorker:
                    if len(chunk) == 1:
                        yield chunk[0], on_crash(items[chunk[0]])
                    else:
                        chunks += [[index] for index in chunk]
