"""The Host header, which is all that tells a rebound web page from a local client."""

from pathlib import Path

import uvicorn

from minbert.server import app

EXPORT = Path(__file__).parents[1] / "promises/stored/1.1/export"


def test_only_local_names_and_addresses_are_answered(serve):
    server = serve(EXPORT)
    for host in ("localhost", "LocalHost.:8000", "127.0.0.1:8000", "[::1]:8000"):
        assert server("/tasks", Host=host).status == 200
    for host in ("page.test", "localhost.page.test:8000", "127.0.0.1.page.test", "[", ""):
        for reply in (server("/", Host=host), server("/predict", {"inputs": ["a"]}, Host=host)):
            assert reply.status == 400 and "--allow-host" in reply.body["detail"]


def test_the_command_checks_by_default_and_takes_a_proxys_name(serve, cli, monkeypatch):
    made, make_app = [], app.make_app
    monkeypatch.setattr(app, "make_app", lambda *arguments: made.append(make_app(*arguments)) or made[-1])
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    cli("serve", EXPORT, "--port", 0)
    cli("serve", EXPORT, "--port", 0, "--allow-host", "Models.test")
    monkeypatch.undo()
    statuses = []
    for ready in made:
        monkeypatch.setattr("serving.make_app", lambda *_, ready=ready: ready)
        server = serve(EXPORT)
        statuses.append([server("/health", Host=host).status for host in ("models.test:443", "page.test")])
    assert statuses == [[400, 400], [200, 400]]
