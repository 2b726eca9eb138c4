import json

import numpy as np
import pandas
import pytest
from toy import MOODS, NUMBERS, toy_rows

import minbert
from minbert.predict.explanations import MOST_PASSES, Word, explanations, without
from minbert.predict.loading import open_predictor
from minbert.predict.predictor import Predictor

ROWS = toy_rows(30, seed=5)
TEXTS = [row["text"] for row in ROWS]


def top_words(answers):
    return [answer["explanation"][0] if answer["explanation"] else {} for answer in answers]


def test_the_word_that_decides_a_class_comes_first(trained):
    answers = minbert.load(trained).predict(TEXTS, "mood", explain=True)
    found = [
        word.get("text") in MOODS[row["mood"]] for word, row in zip(top_words(answers), ROWS, strict=True)
    ]
    assert np.mean(found) > 0.6  # one class is what the model says with no mood word, so it needs none


def test_a_weight_is_the_confidence_lost_without_the_word(trained):
    model = minbert.load(trained)
    for text, answer in zip(TEXTS[:8], model.predict(TEXTS[:8], "mood", explain=True), strict=True):
        for word in answer["explanation"]:
            (rest,) = model.predict([text[: word["start"]] + text[word["end"] :]], "mood", probabilities=True)
            lost = answer["confidence"] - rest["probabilities"][answer["prediction"]]
            assert word["weight"] == pytest.approx(lost, abs=1e-4)


def test_label_sets_numbers_and_pairs_are_explained(trained):
    model = minbert.load(trained)
    (pets,) = model.predict(["a good cat and bird is on it"], "pets", explain=True)
    assert {word["text"] for word in pets["explanation"][:2]} == {"cat", "bird"}
    prices = model.predict([("a good dog", f"{NUMBERS[i]} of it") for i in (0, -1)], "price", explain=True)
    assert [(word["text"], word["part"]) for word in top_words(prices)] == [("one", 1), ("six", 1)]


def test_offsets_count_characters_and_odd_texts_do_no_harm(trained):
    texts = ["😀 Été,\n a  LOVELY cat", "", " ?! ", "\ud800 awful dog", "awful"]
    answers = minbert.load(trained).predict(texts, "mood", explain=True)
    assert answers[0]["explanation"] and answers[1]["explanation"] == answers[2]["explanation"] == []
    for text, answer in zip(texts, answers, strict=True):
        assert all(text[word["start"] : word["end"]] == word["text"] for word in answer["explanation"])


class Spotter:
    """A backend that gives the first class only to texts with a certain token."""

    batch_tokens = 10_000

    def __init__(self, token):
        self.token, self.sequences = token, 0

    def outputs(self, batch):
        self.sequences += len(batch.tokens.lengths)
        sequences = np.split(batch.tokens.ids, np.cumsum(batch.tokens.lengths)[:-1])
        logits = np.array([[9 * (self.token in ids), 1, 1] for ids in sequences], np.float32)
        return {"mood": logits[batch.sequences["mood"][:, 0]]}


def test_a_long_text_takes_few_passes_and_its_word_is_still_found(trained):
    real = open_predictor(trained)
    real.tokenizer.max_length = 128
    backend = Spotter(real.tokenizer.inner.token_to_id("cow"))
    text = "the red car is on it " * 15 + "cow " + "and this film was big " * 50_000
    (words,) = explanations(Predictor(real.spec, real.tokenizer, backend), "mood", [(text,)], np.eye(1, 3))
    assert [(word["text"], word["start"]) for word in words] == [("cow", text.index("cow"))]
    assert backend.sequences <= MOST_PASSES


def test_a_word_takes_one_space_with_it():
    words = [Word(0, 0, 1), Word(0, 2, 6), Word(0, 7, 10)]
    assert [without(("a good dog.",), [word]) for word in words] == [
        ("good dog.",),
        ("a dog.",),
        ("a good.",),
    ]


def test_files_frames_and_an_export_give_the_same_words(trained, exported, cli):
    text, model = "a lovely cat is on it", minbert.load(trained)
    words = ", ".join(word["text"] for word in model.predict([text], "pets", explain=True)[0]["explanation"])
    assert words.startswith("cat")
    assert (
        model.predict_table(pandas.DataFrame({"text": [text]}), explain=True)["pets_explanation"][0] == words
    )
    for folder in (trained, exported):
        assert (
            json.loads(cli("predict", folder, "--text", text, "--explain").out)["pets_explanation"] == words
        )
