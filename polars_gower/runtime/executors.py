"""Tasks on the user's executor, with what they share sent to each worker once.

A worker keeps shared arguments under tokens, and a task names them by token. A worker that
lacks one, because it is new or was restarted, says so and is sent it.
"""

import os
import pickle
import sys
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

from polars_gower.errors import GowerError, GowerTypeError

_MOST_PARCELS = 24
_MOST_DELIVERIES = 4  # For one task. A restart or a new worker explains one or two.

_held: OrderedDict[str, Any] = OrderedDict()  # In a worker.
_held_lock = threading.Lock()


class _Call(NamedTuple):
    function: Callable[..., Any]
    # For each shared argument, its tuple type if it travels field by field, and the tokens.
    shared: list[tuple[Any, list[str]]]

    def tokens(self) -> list[str]:
        return list(dict.fromkeys(token for _, tokens in self.shared for token in tokens))


class Remote:
    """Tasks on any `concurrent.futures.Executor`, whose workers cannot be addressed."""

    def __init__(self, executor: Any, seconds_between_counts: float) -> None:
        self.executor, self._seconds_between_counts = executor, seconds_between_counts
        self._width, self._counted_at = self._count_workers(), time.monotonic()
        self._last_failure: BaseException | None = None
        self._parcels: OrderedDict[int, tuple[str, Any]] = OrderedDict()
        self._copies_sent: dict[str, int] = {}

    @property
    def width(self) -> int:
        """How many tasks can run at once. An adaptive cluster changes that as it goes."""
        if time.monotonic() > self._counted_at + self._seconds_between_counts:
            self._width, self._counted_at = self._count_workers(), time.monotonic()
        return self._width

    def call_of(self, function: Callable[..., Any], shared: Sequence[Any]) -> _Call:
        # A comparison travels by field, so that a stream of left tables reuses its right one.
        return _Call(
            function,
            [
                (type(value), list(map(self._token, value)))
                if hasattr(value, "_fields")
                else (None, [self._token(value)])
                for value in shared
            ],
        )

    def start(self, call: _Call, items: Sequence[Any]) -> Callable[[], list[Any]]:
        """Start one remote task for some items, and return a way to wait for their results."""
        packed = _dumps(items)
        started = self._submit(call, packed, lacking=[])

        def wait() -> list[Any]:
            results, lacking = started.result()
            if lacking:  # Another worker may take the task, or this one have been served since.
                results, lacking = self._submit(call, packed, lacking=[]).result()
            deliveries = 0
            while lacking:
                if deliveries == _MOST_DELIVERIES:
                    raise self._undeliverable() from self._last_failure
                deliveries += 1
                results, lacking = self._submit(call, packed, lacking).result()
            return list(_loads(results))

        return wait

    def close(self) -> None:
        _forget(list(self._copies_sent))  # The executor's workers may be threads of this process.

    def _undeliverable(self) -> GowerError:
        failure = self._last_failure
        cause = "they were restarted" if failure is None else f"the last failed with {failure!r}"
        return GowerError(
            f"the workers could not take the encoded table in {_MOST_DELIVERIES} tries: {cause}; "
            "each needs room for the whole table and the same version of polars_gower, so give "
            "them more memory, or leave executor= out"
        )

    def _count_workers(self) -> int:
        return getattr(self.executor, "_max_workers", None) or os.cpu_count() or 1

    def _submit(self, call: _Call, items: bytes, lacking: list[str]) -> Any:
        # Idle workers each take one of the first tasks, so those carry the parcels.
        unsent = [token for token in call.tokens() if self._copies_sent.get(token, 0) < self.width]
        parcels = self._pack(call.tokens() if lacking else unsent)
        return self.executor.submit(_run, call, items, parcels)

    def _token(self, value: Any) -> str:
        token, _ = self._parcels.setdefault(id(value), (uuid.uuid4().hex, value))
        self._parcels.move_to_end(id(value))
        if len(self._parcels) > _MOST_PARCELS:
            self._parcels.popitem(last=False)
        return token

    def _pack(self, tokens: list[str]) -> dict[str, bytes]:
        values = dict(self._parcels.values())
        for token in tokens:
            self._copies_sent[token] = self._copies_sent.get(token, 0) + 1
        return {token: _dumps(values[token]) for token in tokens}


class _DaskRemote(Remote):
    """Parcels go straight to the workers, so a lost worker takes nothing that is needed."""

    def close(self) -> None:
        if self._copies_sent:
            self.executor.run(_forget, list(self._copies_sent), on_error="ignore")

    def _count_workers(self) -> int:
        return max(1, sum(self.executor.nthreads().values()))

    def _submit(self, call: _Call, items: bytes, lacking: list[str]) -> Any:
        if lacking:
            asked = self.executor.run(_lacking, call.tokens(), on_error="ignore")
            for worker, tokens in asked.items():
                self._deliver(tokens, [worker])
        self._deliver([token for token in call.tokens() if token not in self._copies_sent], None)
        return self.executor.submit(_run, call, items, {}, pure=False)

    def _deliver(self, tokens: list[str], workers: list[str] | None) -> None:
        if not tokens:
            return
        replies = self.executor.run(_keep, self._pack(tokens), workers=workers, on_error="return")
        for reply in replies.values():
            if isinstance(reply, BaseException):
                self._last_failure = reply


def remote_for(executor: Any, seconds_between_counts: float) -> Remote:
    kind = Remote if isinstance(executor, Executor) else _DaskRemote
    return kind(executor, seconds_between_counts)


def check_executor(executor: Any) -> None:
    client = getattr(sys.modules.get("distributed"), "Client", Executor)
    if not isinstance(executor, (Executor, client)):
        raise GowerTypeError(
            "executor must be a dask.distributed.Client or a concurrent.futures.Executor, "
            f"not {type(executor).__name__}"
        )


def _dumps(value: Any) -> bytes:
    """Encoded tables shrink severalfold, which saves more in transit than it costs."""
    import pyarrow as pa

    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(pickled).to_bytes(8) + bytes(pa.compress(pickled, "lz4", asbytes=True))


def _loads(packed: bytes) -> Any:
    import pyarrow as pa

    return pickle.loads(pa.decompress(memoryview(packed)[8:], int.from_bytes(packed[:8]), "lz4"))


def _keep(parcels: dict[str, bytes]) -> None:
    with _held_lock:
        for token, parcel in parcels.items():
            if token not in _held:
                _held[token] = _loads(parcel)
            _held.move_to_end(token)
        while len(_held) > 2 * _MOST_PARCELS:
            _held.popitem(last=False)


def _forget(tokens: list[str]) -> None:
    with _held_lock:
        for token in tokens:
            _held.pop(token, None)


def _lacking(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in _held]


def _run(call: _Call, items: bytes, parcels: dict[str, bytes]) -> tuple[bytes, list[str]]:
    """The pickled results, or the tokens that this worker lacks."""
    _keep(parcels)
    with _held_lock:
        if lacking := _lacking(call.tokens()):
            return b"", lacking
        for token in call.tokens():
            _held.move_to_end(token)
        shared = [
            _held[tokens[0]] if kind is None else kind(*(_held[token] for token in tokens))
            for kind, tokens in call.shared
        ]
    results = [call.function(*shared, item) for item in _loads(items)]
    return _dumps(results), []
