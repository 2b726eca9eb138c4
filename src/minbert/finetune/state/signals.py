"""Ctrl-C and SIGTERM, held back until a step is over."""

import signal
import threading
from types import FrameType
from typing import Any, Self

# Only Windows has the last, which is Ctrl-Break, and the one signal that another program can send there.
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


class HeldSignals:
    received = 0

    def __enter__(self) -> Self:
        self._before: dict[int, Any] = {}
        if threading.current_thread() is threading.main_thread():  # the only one that Python lets listen
            self._before = {number: signal.signal(number, self._hold) for number in _STOPPING}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _hold(self, number: int, frame: FrameType | None) -> None:
        self.received = number
