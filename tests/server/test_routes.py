import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from toy import HOSTILE, toy_rows

import minbert

ONE = {"task": "mood", "inputs": ["good dog"]}


def wait_for_queue(call, rows):
    deadline = time.monotonic() + 60
    while f"minbert_queue_rows {rows}.0" not in call("/metrics").body:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_server_answers_as_the_model_and_its_export(trained, exported, serve):
    model, texts = minbert.load(trained), ["good dog", "bad cat"]
    expected = model.predict(texts, "mood", probabilities=True)
    for call in (serve(trained), serve(exported)):
        found = call("/predict", {"task": "mood", "inputs": texts, "probabilities": True}).body["predictions"]
        assert [answer["prediction"] for answer in found] == ["glad", "cross"]
        for ours, theirs in zip(expected, found, strict=True):
            assert theirs["probabilities"] == pytest.approx(ours["probabilities"], abs=1e-4)
            assert list(theirs["probabilities"]) == call("/tasks").body["tasks"]["mood"]["labels"]
        (price,) = call("/predict", {"task": "price", "inputs": [["a", "six"]]}).body["predictions"]
        assert price == pytest.approx(model.predict([("a", "six")], "price")[0], rel=1e-3)


def test_several_tasks_take_one_pass(trained, serve):
    call = serve(trained)
    (answer,) = call("/predict", {"tasks": ["pets", "mood"], "inputs": ["good cat a"]}).body["predictions"]
    assert (answer["pets"]["prediction"], answer["mood"]["prediction"], call.gate.passes) == (
        ["cat"],
        "glad",
        1,
    )
    assert call("/predict", ONE | {"inputs": []}).body == {"predictions": []}


def test_waiting_requests_share_a_batch_and_a_bad_one_fails_alone(trained, serve):
    call, texts = serve(trained), [row["text"] for row in toy_rows(8)]
    expected = minbert.load(trained).predict(texts, "mood")
    for extra in ([], ["a " * 48]):
        call.gate.open.clear()
        call.gate.entered.clear()
        before = call.gate.passes
        with ThreadPoolExecutor(10) as pool:
            pool.submit(call, "/predict", ONE)
            assert call.gate.entered.wait(60)
            replies = [pool.submit(call, "/predict", ONE | {"inputs": [text]}) for text in texts + extra]
            wait_for_queue(call, 1 + len(replies))
            call.gate.open.set()
        assert [reply.result().status for reply in replies] == [200] * 8 + [500] * len(extra)
        for reply, answer in zip(replies, expected, strict=False):
            assert reply.result().body["predictions"] == [pytest.approx(answer, abs=1e-4)]
        assert extra or call.gate.passes == before + 2


def test_overload_gets_a_503_while_health_answers(trained, serve):
    call = serve(trained, capacity=3)
    call.gate.open.clear()
    with ThreadPoolExecutor(3) as pool:
        accepted = [pool.submit(call, "/predict", ONE) for _ in range(3)]
        wait_for_queue(call, 3)
        refused, health = call("/predict", ONE), call("/health")
        call.gate.open.set()
    assert (refused.status, refused.headers["Retry-After"], health.status) == (503, "1", 200)
    assert [reply.result().status for reply in accepted] == [200] * 3
    assert call("/predict", ONE | {"inputs": ["a"] * 9}).status == 200
    metrics = call("/metrics").body
    assert 'minbert_requests_total{status="503"} 1.0' in metrics and '{task="mood"} 12.0' in metrics


def test_bad_requests_name_their_fix(trained, serve):
    call = serve(trained)
    for body, status, words in [
        (ONE | {"task": "moods"}, 422, '"mood", "pets", "price"'),
        ({"inputs": ["a"]}, 422, 'Name a "task"'),
        ({"tasks": [], "inputs": ["a"]}, 422, 'Name a "task"'),
        (ONE | {"tasks": ["pets"]}, 422, "not both"),
        (ONE | {"task": "price"}, 422, "a pair"),
        (ONE | {"inputs": ["a", ["a", "b"]]}, 422, "inputs.1"),
        (ONE | {"inputs": "a"}, 422, "Send JSON like"),
        (ONE | {"inputs": [None]}, 422, "inputs.0"),
        (ONE | {"inputs": ["\ud800"]}, 422, "Send JSON like"),
        (ONE | {"top_k": 0}, 422, "top_k"),
        (b"[" * 100_000, 422, "Send JSON like"),
        (b"\xff", 422, "Send JSON like"),
        (ONE | {"inputs": ["a"] * 1001}, 413, "1,000"),
        (b" " * 2_000_001, 413, "2,000,000"),
        (iter([b" " * 1_000_001] * 2), 413, "2,000,000"),
    ]:
        reply = call("/predict", body)
        assert reply.status == status and words in reply.body["detail"]
    assert call.gate.passes == 0


def test_a_key_guards_all_but_health_and_the_page(trained, serve):
    call = serve(trained, key="sesame")
    for path, body in (("/predict", ONE), ("/tasks", None), ("/metrics", None)):
        keys = ({}, {"Authorization": "Bearer sésame"}, {"Authorization": "Bearer sesame"})
        assert [call(path, body, **headers).status for headers in keys] == [401, 401, 200]
    assert call("/health").status == call("/").status == 200
    schema = call("/openapi.json").body["paths"]["/predict"]["post"]["requestBody"]["content"]
    assert "inputs" in schema["application/json"]["schema"]["properties"]


def test_the_page_shows_every_task_and_keeps_markup_as_text(hostile, serve, page):
    call = serve(hostile, key="sesame")
    page.goto(call.address)
    page.fill("#key", "sesame")
    page.fill("#first", HOSTILE["text"])
    page.click("button")
    page.fill("#second", "six")
    page.click("button")
    page.get_by_text("Nine times in ten").wait_for()
    assert page.locator("#answers h2").all_inner_texts() == ["mood", "pets", "price"]
    assert HOSTILE["glad"] in page.inner_text("#answers") and "confidence" in page.inner_text("#answers")
    assert page.evaluate("window.attacked") is None and not page.errors and not page.inner_text("#problem")
    assert all(url.startswith(call.address) for url in page.asked)


@pytest.mark.skipif(os.name == "nt", reason="there SIGTERM kills at once")
def test_sigterm_finishes_what_was_accepted(exported, connect):
    command = [sys.executable, "-m", "minbert", "serve", exported, "--port", "0"]
    environment = os.environ | {"MINBERT_API_KEY": "k"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            port = int(re.search(r"http://127.0.0.1:(\d+)", server.stderr.readline())[1])
            body = json.dumps(ONE).encode()
            with socket.create_connection(("127.0.0.1", port), timeout=60) as slow:
                head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer k\r\n"
                slow.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
                assert connect(port)("/tasks").status == 401  # by now the first has been read
                server.send_signal(signal.SIGTERM)
                time.sleep(0.5)
                slow.sendall(body)
                assert b'"glad"' in slow.makefile("rb").read()
            assert server.wait(60) == 0
        finally:
            server.kill()


def test_a_port_in_use_is_one_message(trained, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "Change --host or --port" in cli("serve", trained, "--port", taken.getsockname()[1], code=2).err
        )
