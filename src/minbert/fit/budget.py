"""`train.time`, which the heads, the trials and the final run share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from minbert.config.schema import parse_seconds
from minbert.runtime.processes import Processes


class Budget:
    def __init__(self, ceiling: str | None, processes: Processes) -> None:
        self.ceiling, self.processes = ceiling, processes
        self.spent = 0.0  # seconds
        self._is_running = False

    @contextmanager
    def timed(self) -> Iterator[None]:
        """These may nest. The leader's clock counts for all processes."""
        started, is_outermost, self._is_running = time.perf_counter(), not self._is_running, True
        yield
        if is_outermost:
            self._is_running = False
            self.spent += self.processes.from_leader(lambda: time.perf_counter() - started)

    def left(self, share: float = 1.0) -> float | None:
        return max(parse_seconds(self.ceiling) - self.spent, 0) * share if self.ceiling else None
