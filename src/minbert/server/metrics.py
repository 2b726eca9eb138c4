"""What the server counts, for Prometheus."""

import time
from collections.abc import Collection

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from minbert.review.drift import drifts
from minbert.runtime.console import warn
from minbert.store.model import ModelSpec
from minbert.tasks.detail import Answer

LATEST_INPUTS = 200  # of a task, that are judged as one batch


class Metrics:
    def __init__(self, spec: ModelSpec) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("minbert_requests", "Requests to the model.", ["status"], registry=registry)
        self.seconds = Histogram("minbert_request_seconds", "Time to answer one.", registry=registry)
        self.predictions = Counter("minbert_predictions", "Inputs answered.", ["task"], registry=registry)
        self._cut = Counter("minbert_cut_inputs", "Inputs that lost their end.", ["task"], registry=registry)
        sizes = [2**power for power in range(11)]
        self.batches = Histogram(
            "minbert_batch_rows", "Inputs in one batch.", buckets=sizes, registry=registry
        )
        self.queue = Gauge("minbert_queue_rows", "Inputs accepted and not yet answered.", registry=registry)
        self._drifts = drifts(spec, spec.tasks, LATEST_INPUTS)
        shown = registry if spec.reviews else None  # a model with no target precision has none of these
        self._reviews = Counter("minbert_reviews", "Answers for review.", ["task", "reason"], registry=shown)
        self._novel = Gauge("minbert_novel_share", "Of the latest inputs.", ["task"], registry=shown)
        self._unlike = Gauge(
            "minbert_unlike_training", "1 while the latest inputs look unlike it.", ["task"], registry=shown
        )

    def answered(self, task: str, answers: list[Answer]) -> None:
        self.predictions.labels(task).inc(len(answers))
        for answer in answers:
            if answer.get("cut"):
                self._cut.labels(task).inc()
            if answer.get("review"):
                self._reviews.labels(task, answer["review_reason"]).inc()
        if drift := self._drifts.get(task):
            was_alarming = drift.is_alarming
            drift.add(answers)
            self._novel.labels(task).set(drift.share)
            self._unlike.labels(task).set(drift.is_alarming)
            if drift.is_alarming and not was_alarming:
                warn(drift.warning)


class Counted:
    """Middleware that counts and times the requests to some paths."""

    def __init__(self, app: ASGIApp, metrics: Metrics, paths: Collection[str]) -> None:
        self.app, self.metrics, self.paths = app, metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") not in self.paths:
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, noting)
        finally:
            self.metrics.requests.labels(status).inc()
            self.metrics.seconds.observe(time.perf_counter() - started)
