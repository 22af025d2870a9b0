"""Walk over the rows of a matrix, a few at a time, wherever they are stored.

A store is anything with a `shape` and row indexing, or a Dask array, whose chunks are such stores.
Blocks are small enough to stay in the processor's cache, and results are combined in row order, so
they do not depend on the number of threads or workers.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from typing import Any

import numpy as np

from activereg.arrays import Array

BLOCK_CELLS = 2**16
MIN_BLOCK_ROWS = 2048
MAX_THREADS = 8
# Threads cost more than they save on narrower blocks, or under this many multiply-adds.
THREADED_WIDTH, THREADED_WORK = 16, 4e8

_threads = ContextVar("threads", default=1)


def is_dask(store: Any) -> bool:
    """Tell a Dask array, without importing Dask."""
    return hasattr(store, "to_delayed") and hasattr(store, "chunks")


def is_sparse(store: Any) -> bool:
    """Tell a SciPy sparse matrix, without importing scipy.sparse."""
    return hasattr(store, "tocsr")


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def threads_on_blocks() -> Iterator[None]:
    """Give BLAS's threads a block each: shared within such small products, they only wait for each other."""
    count = max((library.num_threads for library in _blas().lib_controllers), default=1)
    if count == 1:
        yield
        return
    token = _threads.set(min(count, MAX_THREADS))
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _threads.reset(token)


def fold(store: Any, job: Callable[[Any], Array], combine: Callable[[Array, Array], Array]) -> Array:
    """Run `job` on every block, and combine the results pairwise."""
    if not is_dask(store):
        return reduce(combine, _map_blocks(store, job))
    from dask import delayed

    parts = [delayed(fold)(chunk, job, combine) for chunk in store.to_delayed().flat]
    while len(parts) > 1:  # A tree, so that no worker holds every chunk's result.
        parts = [delayed(reduce)(combine, parts[start : start + 4]) for start in range(0, len(parts), 4)]
    return parts[0].compute()


def per_row(store: Any, job: Callable[[Any], Array]) -> Array:
    """Run `job` on every block, and join the results, which have a row for each of the block's."""
    if not is_dask(store):
        return np.concatenate(list(_map_blocks(store, job)))
    from dask import compute, delayed

    return np.concatenate(compute(*[delayed(per_row)(chunk, job) for chunk in store.to_delayed().flat]))


def take(store: Any, rows: Array) -> Any:
    """Return these rows as one block. Only the chunks that hold any are read."""
    if not is_dask(store):
        return store[rows]
    ordered, back = np.unique(rows, return_inverse=True)  # Dask would shuffle rows in any other order
    return store[ordered].compute()[back]


def dense(block: Any) -> Any:
    """Return a block that is neither sparse nor masked. Masked cells become NaN."""
    if is_sparse(block):
        return block.toarray()
    if hasattr(block, "_mask") and block._mask.any():
        return np.where(block._mask, np.nan, np.asarray(block))
    return block


def each(store: Any) -> Iterator[Any]:
    """Yield every block in turn, in this process."""
    chunks = (chunk.compute() for chunk in store.to_delayed().flat) if is_dask(store) else [store]
    for chunk in chunks:
        yield from _map_blocks(chunk, lambda block: block)


def _map_blocks(store: Any, job: Callable[[Any], Array]) -> Iterator[Array]:
    count, width = store.shape
    step = max(BLOCK_CELLS // width, MIN_BLOCK_ROWS)
    starts = range(0, max(count, 1), step)

    def run(start: int) -> Array:
        return job(store[start : start + step])

    if _threads.get() == 1 or width < THREADED_WIDTH or count * width**2 < THREADED_WORK:
        yield from map(run, starts)
    else:
        yield from in_threads(run, starts)


def in_threads(job: Callable[[Any], Any], items: Iterable) -> Iterator:
    """Yield `job` of each item in order, on the threads of `threads_on_blocks`, holding few at once."""
    threads = _threads.get()
    with ThreadPoolExecutor(threads) as workers:
        started: deque[Future] = deque()
        for item in items:
            started.append(workers.submit(job, item))
            if len(started) > 2 * threads:
                yield started.popleft().result()
        for future in started:
            yield future.result()
