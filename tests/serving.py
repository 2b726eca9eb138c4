"""Fixtures that put a model behind a port of its own."""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
import uvicorn

from minbert.predict.loading import open_predictor
from minbert.server.app import make_app


class Gate:
    """A backend that can be held up, and that fails on a text of exactly 50 tokens."""

    def __init__(self, backend):
        self.backend, self.batch_tokens = backend, backend.batch_tokens
        self.open, self.entered, self.passes = threading.Event(), threading.Event(), 0
        self.open.set()

    def outputs(self, batch):
        self.entered.set()
        assert self.open.wait(60) and 50 not in batch.tokens.lengths
        self.passes += 1
        return self.backend.outputs(batch)


class Client:
    def __init__(self, port):
        self.port, self.address = port, f"http://127.0.0.1:{port}/"

    def __call__(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("GET" if body is None else "POST", path, _encoded(body), headers)
        with connection.getresponse() as reply:
            text = reply.read().decode()
        connection.close()
        is_json = "json" in reply.headers["content-type"]
        return SimpleNamespace(
            status=reply.status, headers=reply.headers, body=json.loads(text) if is_json else text
        )


def _encoded(body):
    return json.dumps(body) if isinstance(body, dict) else body


@contextmanager
def _serving(folder, capacity=2048, key=None):
    predictor = open_predictor(folder)
    gate = Gate(predictor.backend)
    app = make_app(replace(predictor, backend=gate), capacity, key)
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(listener.getsockname()[1])
        client.gate, thread = gate, threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield client
        finally:
            gate.open.set()
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(_serving(*arguments, **options))


@pytest.fixture
def connect():
    return Client
