"""Running tasks on this process's threads or on the user's executor."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from polars_gower.runtime import memory
from polars_gower.runtime.arrays import Array, split_evenly
from polars_gower.runtime.executors import remote_for
from polars_gower.runtime.progress import Progress
from polars_gower.runtime.tuning import Tuning

Result = TypeVar("Result")

_TASKS_AHEAD = 4  # For each worker.
_MOST_ITEMS_PER_REMOTE_TASK = 16
_HEARTBEAT_SECONDS = 0.25

_worker = threading.local()


def checkpoint() -> None:
    """End a long task between two kernel calls, once nobody waits for it."""
    abandoned = getattr(_worker, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


@contextmanager
def _abandonable_pool(threads: int, waits: bool = True) -> Iterator[ThreadPoolExecutor]:
    """On leaving, tasks that still run end at their next `checkpoint`."""
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(_worker, "abandoned", abandoned)
    )
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(waits, cancel_futures=True)


def with_heartbeats(results: Generator[Result]) -> Generator[Result | None]:
    """The results, with None in between while the next is long in coming.

    A consumer that can stop only between two results thus stops soon, and the work stops with it.
    """
    # The garbage collector may close this on a thread that the work needs, so closing never waits.
    with _abandonable_pool(1, waits=False) as pool:
        coming = pool.submit(next, results, None)
        try:
            while True:
                while wait([coming], _HEARTBEAT_SECONDS).not_done:
                    yield None
                if (result := coming.result()) is None:
                    return
                coming = pool.submit(next, results, None)
                yield result
        finally:
            coming.add_done_callback(lambda _: results.close())


class Runner:
    """The threads, executor, progress bar and memory limit of one call.

    A task is `function(*shared, item)`. The shared arguments are the large ones, which reach
    each worker of an executor once.
    """

    def __init__(
        self,
        tuning: Tuning,
        executor: Any = None,
        progress: bool | None = False,
        memory_limit: float | None = None,
    ) -> None:
        self._remote = (
            None if executor is None else remote_for(executor, tuning.seconds_between_worker_counts)
        )
        self.tuning, self._threads = tuning, tuning.threads or 1
        self.memory_limit = memory_limit
        self.is_local = executor is None
        self.progress = Progress(progress)

    @property
    def width(self) -> int:
        return self._threads if self._remote is None else self._remote.width

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.progress.close()
        if self._remote is not None:
            self._remote.close()

    def require(self, needed: float, work: str, advice: str) -> None:
        memory.require(needed, self.memory_limit, work, advice)

    def fitting(self, count: int, bytes_each: int) -> int:
        """So many items for a batch, or fewer if those would take over half of `memory_limit`."""
        if self.memory_limit is None:
            return count
        return max(1, int(min(count, self.memory_limit / (2 * bytes_each))))

    def map(
        self,
        function: Callable[..., Result],
        shared: Sequence[Any],
        items: Sequence[Any],
        *,
        stage: str | None = None,
        local: bool = False,
    ) -> Iterator[Result]:
        """The tasks' results in order. `local` tasks may write to what they share."""
        if stage is not None:
            self.progress.begin(stage, len(items))
        if self._remote is not None and not local:
            results = self._on_executor(function, shared, items)
        elif len(items) > 1 and self._threads > 1:
            results = self._on_threads(function, shared, items)
        else:
            results = (function(*shared, item) for item in items)
        with closing(results):
            for result in results:
                checkpoint()
                if stage is not None:
                    self.progress.advance(1)
                yield result

    def run(
        self,
        function: Callable[..., Any],
        shared: Sequence[Any],
        items: list[slice],
        stage: str | None = None,
    ) -> None:
        """Run local tasks for their effect on what they share."""
        deque(self.map(function, shared, items, stage=stage, local=True), maxlen=0)

    def fill(
        self,
        function: Callable[..., Array],
        shared: Sequence[Any],
        items: Sequence[Any],
        outputs: Sequence[Array],
        stage: str | None = None,
    ) -> None:
        """Give each task's array to its output. Threads write there directly, by `out=`."""
        if self.is_local:
            places = list(zip(items, outputs, strict=True))
            tasks = self.map(
                lambda to: function(*shared, to[0], out=to[1]), (), places, stage=stage
            )
            deque(tasks, maxlen=0)
        else:
            results = self.map(function, shared, items, stage=stage)
            for result, output in zip(results, outputs, strict=True):
                output[...] = result

    def _on_threads(
        self, function: Callable[..., Result], shared: Sequence[Any], items: Sequence[Any]
    ) -> Generator[Result]:
        with _abandonable_pool(self._threads) as pool:
            started = (pool.submit(function, *shared, item).result for item in items)
            yield from _in_order(started, lambda: _TASKS_AHEAD * self._threads)

    def _on_executor(
        self, function: Callable[..., Result], shared: Sequence[Any], items: Sequence[Any]
    ) -> Generator[Result]:
        assert self._remote is not None
        # A round trip costs about as much as an item, so each carries several.
        size = min(_MOST_ITEMS_PER_REMOTE_TASK, len(items) // (8 * self.width) + 1)
        call = self._remote.call_of(function, shared)
        started = (self._remote.start(call, items[part]) for part in split_evenly(len(items), size))
        for results in _in_order(started, lambda: _TASKS_AHEAD * self.width):
            yield from results


def _in_order(
    started: Iterator[Callable[[], Result]], most_ahead: Callable[[], int]
) -> Iterator[Result]:
    """Wait for tasks one by one, keeping only so many started, since results take room."""
    pending = deque(itertools.islice(started, most_ahead()))
    while pending:
        result = pending.popleft()()
        pending.extend(itertools.islice(started, max(0, most_ahead() - len(pending))))
        yield result
