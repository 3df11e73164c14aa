"""Hands work to threads and waits for it, in bounded memory and so that Ctrl-C works."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Yield the results in order. `Executor.map` would take all the items at once."""
    if threads == 1:
        yield from map(function, items)
        return
    coming: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def result_of(future: Future[Result]) -> Result:
    """Wait for a result. Under Polars' signal handler, Ctrl-C does not end a wait that has no timeout."""
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()
