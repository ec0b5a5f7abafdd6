"""Things that are built on first use and then kept, for any number of threads."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

Value = TypeVar("Value")


class Memo:
    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def get(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """What is already built never waits for what is being built."""
        if key not in self._kept:
            with self._lock:
                if key not in self._kept:
                    self._kept[key] = build()
        return cast(Value, self._kept[key])
