"""A progress bar on standard error, one stage of the work at a time."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 2.0
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        self._shown = _is_interactive() if wanted is None else wanted
        self._quiet_until = time.monotonic() + (0 if wanted else _QUIET_SECONDS)
        self._bar: Any = None
        self._is_taken = False
        self.begin("", 0)

    def begin(self, stage: str, total: float) -> None:
        if not self._is_taken:
            self.close()
            self._stage, self._total, self._done = stage, total, 0.0

    def take_over(self, stage: str, total: float) -> Callable[[float], None]:
        """Begin a last stage that hides those within it, and return the way to advance it."""
        self.begin(stage, total)
        self._is_taken = True
        return self._advance

    def over(self, items: Sequence[Item], stage: str) -> Iterator[Item]:
        """The items in turn. If there are several, they are one stage that hides those within."""
        if len(items) < 2 or self._is_taken:
            yield from items
            return
        advance = self.take_over(stage, len(items))
        try:
            for item in items:
                yield item
                advance(1)
        finally:
            self._is_taken = False

    def advance(self, amount: float) -> None:
        if not self._is_taken:
            self._advance(amount)

    def _advance(self, amount: float) -> None:
        amount = min(amount, self._total - self._done)
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._shown and self._total and time.monotonic() >= self._quiet_until:
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc=self._stage,
                total=self._total,
                initial=self._done,
                bar_format=_FORMAT,
                smoothing=0.05,
                leave=False,
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
