"""What the user sees during a run: a bar in a terminal, and a line now and then in a log."""

import time
from typing import Self

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

from minbert.evaluate.scores import in_words
from minbert.finetune.monitor.journal import Record
from minbert.runtime.console import draws_bars, duration, printable, say, stderr

SECONDS_BETWEEN_LINES = 30
SMOOTHING = 0.9


class Display:
    def __init__(self, progress: float) -> None:
        self.console = stderr()
        self.live = draws_bars(self.console)
        status = TextColumn("{task.description}", markup=False, table_column=Column())
        self.bar = Progress(
            BarColumn(16),
            TaskProgressColumn(),
            status,
            console=self.console,
            transient=True,
            disable=not self.live,
        )
        self.task = self.bar.add_task("starting", total=1)
        self.losses: dict[str, float] = {}
        self.first_progress = progress
        self.started = self.last_line = time.monotonic()

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self.live:
            self.bar.stop()

    def show(self, records: list[Record]) -> None:
        for record in records:
            for task, loss in record["loss"].items():
                self.losses[task] = SMOOTHING * self.losses.get(task, loss) + (1 - SMOOTHING) * loss
            if dev := record.get("dev"):
                tasks = ", ".join(f"{name} {in_words(task, 'score')}" for name, task in dev["tasks"].items())
                rows = sum(task["n"] for task in dev["tasks"].values())
                say(f"Step {record['step']:,}: overall {dev['overall']:.3f} on {rows:,} dev rows ({tasks})")
        if not records:
            return
        progress, now = records[-1]["progress"], time.monotonic()
        left = (now - self.started) * (1 - progress) / max(progress - self.first_progress, 1e-9)
        losses = ", ".join(f"{task} {loss:.3f}" for task, loss in self.losses.items())
        status = f"{duration(left)} left, loss: {losses}"
        self.bar.update(self.task, completed=progress, description=printable(status))
        if not self.live and now - self.last_line >= SECONDS_BETWEEN_LINES:
            say(f"Step {records[-1]['step']:,}, {progress:.0%}, {status}")
            self.last_line = now
