from dataclasses import replace

import pytest
from toy import toy_plan

from minbert.report import tfidf


@pytest.mark.parametrize("exact_up_to", [3000, 10], ids=["few rows", "many rows"])
def test_the_baseline_learns_what_words_give_away(toy, monkeypatch, exact_up_to):
    monkeypatch.setattr(tfidf, "EXACT_UP_TO", exact_up_to)
    plan = toy_plan(toy())
    dev = {name: task.dev for name, task in plan.corpus.tasks.items()}
    summary = tfidf.tfidf_summary(plan.spec, plan.corpus, dev)
    scores = summary["tfidf"]
    assert scores["mood"] == 1 and scores["pets"] > 0.85 and scores["price"] > 0.9
    assert summary["tfidf_metrics"]["pets"]["micro_f1"] > 0.85


def test_the_baseline_reads_texts_without_their_markup_as_the_model_does(toy):
    plan = toy_plan(toy(["mood"]))
    task = plan.corpus.tasks["mood"]
    marked_up = [(f'<p class="{"awful poor bad " * 9}">{text}</p>',) for (text,) in task.dev.texts]
    assert (
        tfidf.tfidf_metrics(plan.spec, "mood", task.train, replace(task.dev, texts=marked_up))["accuracy"]
        == 1
    )
