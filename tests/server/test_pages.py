"""The served page and /docs, in a browser."""

import json
import os
import shutil
import subprocess

import pytest

import minbert


def ask(page, text):
    page.fill("#first", text)
    page.click("button")


def test_a_wrong_key_is_called_wrong_and_the_right_one_shows_the_whole_form(trained, serve, page):
    page.goto(serve(trained, key="sesame").address)
    page.get_by_text("needs its API key").wait_for()
    for wrong in ("barley", "ключ"):
        page.fill("#key", wrong)
        page.click("button")
        page.get_by_text("That API key is wrong").wait_for()
        assert page.is_hidden("#first")
    page.fill("#key", "sesame")
    page.locator("#second").wait_for()
    assert page.is_hidden("#key") and not page.inner_text("#problem") and not page.errors


FAILURES = {
    "could not be reached (error 502)": lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"),
    "did not answer": lambda route: route.abort("connectionreset"),
}


@pytest.mark.parametrize("words", FAILURES, ids=["a proxy's 502", "a dropped connection"])
def test_a_failure_is_a_sentence_and_leaves_no_old_answer(trained, serve, page, words):
    page.goto(serve(trained).address)
    ask(page, "a good dog")
    page.locator(".answer").wait_for()
    page.route("**/predict", FAILURES[words])
    ask(page, "a bad cat")
    page.get_by_text(words).wait_for()
    assert not page.inner_text("#answers") and not page.inner_text("#waiting")
    page.unroute("**/predict")
    page.click("button")
    assert page.inner_text(".answer b") == "cross" and not page.inner_text("#problem") and not page.errors


def test_it_shows_that_it_waits_and_then_each_label_with_its_bar(trained, serve, page):
    server, model = serve(trained), minbert.load(trained)
    page.goto(server.address)
    page.fill("#second", "six")
    server.gate.open.clear()
    ask(page, "a good cat and a bird")
    page.get_by_text("Waiting for the server").wait_for()
    server.gate.open.set()
    _, pets, price = (page.locator("section").nth(place) for place in range(3))
    (number,) = model.predict([("a good cat and a bird", "six")], "price")
    assert f"between {number['low']:,.0f} and {number['high']:,.0f}." in price.inner_text()
    (answer,) = model.predict(["a good cat and a bird"], "pets")
    assert sorted(pets.locator(".chosen span").all_inner_texts()) == answer["prediction"] == ["bird", "cat"]
    assert pets.locator("progress").count() == 3 and "confidence" not in pets.inner_text()
    page.fill("#second", "")
    ask(page, " ")
    page.get_by_text("There is no text").first.wait_for()
    assert not page.locator(".answer, .rank").count() and not page.errors


@pytest.mark.skipif(os.name == "nt" or not shutil.which("curl"), reason="needs a POSIX shell and curl")
@pytest.mark.parametrize("key", [None, "sesame"])
def test_each_request_of_the_docs_works_as_written_and_gets_the_reply_shown(trained, serve, page, key):
    server = serve(trained, key=key)
    page.goto(f"{server.address}docs")
    if key:
        assert "mood" not in page.content() and "401\tThe API key" in page.inner_text("body")
        for given, sign in (("barley", "That API key is wrong"), (key, "The reply:")):
            page.get_by_label("API key").fill(given)
            page.click("button")
            page.get_by_text(sign).first.wait_for()
    variables = os.environ | {"MINBERT_API_KEY": key or "", "no_proxy": "127.0.0.1"}
    tasks, *replies = (
        json.loads(subprocess.run(command, shell=True, env=variables, capture_output=True).stdout)
        for command in page.locator("pre.request").all_inner_texts()
    )
    assert list(tasks["tasks"]) == page.locator("h3").all_inner_texts() == ["mood", "pets", "price"]
    assert replies == list(map(json.loads, page.locator("pre.reply").all_inner_texts()))
    assert all(part in page.inner_text("body") for part in ("POST /predict", "GET /health", "top_k", "413"))
    assert all(address.startswith(server.address) for address in page.asked)
    assert not page.locator("script").count()
