import pytest
from toy import toy_plan

from minbert.report import tfidf


@pytest.mark.parametrize("exact_up_to", [3000, 10], ids=["few rows", "many rows"])
def test_the_baseline_learns_what_words_give_away(toy, monkeypatch, exact_up_to):
    monkeypatch.setattr(tfidf, "EXACT_UP_TO", exact_up_to)
    corpus = toy_plan(toy()).corpus
    summary = tfidf.tfidf_summary(corpus, {name: task.dev for name, task in corpus.tasks.items()})
    scores = summary["tfidf"]
    assert scores["mood"] == 1 and scores["pets"] > 0.85 and scores["price"] > 0.9
    assert summary["tfidf_metrics"]["pets"]["micro_f1"] > 0.85
