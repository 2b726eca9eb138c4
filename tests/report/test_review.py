import re

import numpy as np
from toy import MOODS, STRAYS, toy_rows

import minbert
from minbert.predict.loading import open_predictor
from minbert.report import quotes


def marked(quote):
    return [piece.text for piece in quote.pieces if piece.is_marked]


def test_the_report_says_what_share_is_answered_or_that_none_can_be(reviewed):
    model = minbert.load(reviewed)
    page, share = model.report().html, model.summary["review"]["mood"]["threshold"]["answered"]
    assert re.search(f'"callout">For a precision of 90%[^<]* {share:.0%} of 41 held-out rows', page)
    assert '"callout warning">The data cannot support a precision of 99%' in page


def test_other_rows_show_what_predict_does_and_mistakes_show_their_words(reviewed):
    model, rows = minbert.load(reviewed), toy_rows(60, seed=9)
    rows += [{"text": "a awful cat is on it", "mood": "glad"}, {"text": STRAYS[0], "mood": "calm"}]
    page = model.report(dev={"mood": rows}).html
    answered = sum(not answer["review"] for answer in model.predict([row["text"] for row in rows], "mood"))
    assert (
        re.search(f"Answered</td><td[^>]*>{answered}<", page) and "Review: unlike the training rows" in page
    )
    assert "a <mark>awful</mark> " in page


def test_a_mark_far_into_a_long_text_is_still_shown():
    text = "x " * 400 + "refund" + " y" * 400
    found = quotes.quote(("Hello", text), [{"start": 800, "end": 806, "part": 1}])
    shown = "".join(piece.text for piece in found.pieces)
    assert marked(found) == ["refund"] and shown.startswith("Hello\nx x") and len(shown) < 200


def test_rows_past_the_budget_are_quoted_without_marks(reviewed, monkeypatch):
    predictor, rows = open_predictor(reviewed), [(f"a {word} dog",) for word in MOODS["glad"]]
    monkeypatch.setattr(quotes, "MOST_TOKENS", 2 * 4 * 5)  # two rows, of four passes and five tokens
    found = quotes.quotes(predictor, "mood", rows, predictor.run({"mood": rows}).outputs["mood"])
    assert np.array_equal([bool(marked(answer)) for answer in found], [True, True, False])
