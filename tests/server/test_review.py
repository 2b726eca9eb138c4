import pytest
from toy import HOSTILE, STRAYS, toy_rows

import minbert

TEXTS = [row["text"] for row in toy_rows(200, seed=77)]


def test_answers_are_marked_and_explained_as_in_python(reviewed, serve):
    call, texts = serve(reviewed), [*TEXTS[:3], STRAYS[0]]
    found = call("/predict", {"task": "mood", "inputs": texts, "explain": True}).body["predictions"]
    assert found == minbert.load(reviewed).predict(texts, "mood", explain=True)
    assert list(found[0])[2:] == ["review", "review_reason", "novelty", "explanation"]
    assert call("/tasks").body["tasks"]["mood"]["target_precision"] == 0.9


@pytest.mark.parametrize(("tasks", "most"), [(["mood"], 20), (["mood", "pets"], 10)])
def test_too_many_explanations_are_refused_before_any_work(reviewed, serve, tasks, most):
    call = serve(reviewed)
    reply = call("/predict", {"tasks": tasks, "inputs": ["a"] * (most + 1), "explain": True})
    assert reply.status == 413 and f"limit of {most}" in reply.body["detail"] and call.gate.passes == 0
    assert call("/predict", {"tasks": tasks, "inputs": ["a"] * most, "explain": True}).status == 200


def test_the_metrics_warn_while_the_latest_inputs_are_unlike_training(reviewed, serve):
    call = serve(reviewed)
    for text in STRAYS:
        call("/predict", {"task": "mood", "inputs": [text]})
    metrics = call("/metrics").body
    assert 'minbert_unlike_training{task="mood"} 1.0' in metrics
    assert 'minbert_novel_share{task="mood"} 1.0' in metrics
    assert 'minbert_reviews_total{reason="unlike the training rows",task="mood"} 30.0' in metrics
    call("/predict", {"task": "mood", "inputs": TEXTS})
    assert 'minbert_unlike_training{task="mood"} 0.0' in call("/metrics").body


def test_the_page_marks_the_words_and_says_why_to_review(reviewed, serve, page):
    text = f"😀😀 {HOSTILE['text']}a lovely cat"
    page.goto(serve(reviewed).address)
    page.fill("#first", text)
    page.click("button")
    page.get_by_text("For review: ").first.wait_for()
    (answer,) = minbert.load(reviewed).predict([text], "mood", explain=True)
    words = [word["text"] for word in sorted(answer["explanation"], key=lambda word: word["start"])]
    quote = page.locator(".quote").first
    assert words and quote.locator("mark").all_inner_texts() == words and quote.inner_text() == text
    assert page.evaluate("window.attacked") is None and not page.errors
