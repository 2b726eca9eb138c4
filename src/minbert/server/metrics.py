"""What the server counts, for Prometheus."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("minbert_requests", "Requests to /predict.", ["status"], registry=own)
        self.seconds = Histogram("minbert_request_seconds", "Time to answer /predict.", registry=own)
        self.predictions = Counter("minbert_predictions", "Inputs answered.", ["task"], registry=own)
        sizes = [2**power for power in range(11)]
        self.batches = Histogram("minbert_batch_rows", "Inputs in one batch.", buckets=sizes, registry=own)
        self.queue = Gauge("minbert_queue_rows", "Inputs accepted and not yet answered.", registry=own)


class Counted:
    """Middleware that counts and times /predict."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != "/predict":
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
