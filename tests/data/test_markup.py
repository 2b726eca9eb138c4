import pytest
from toy import toy_rows

import minbert
from minbert.data.markup import place_in_original, plain_text, without_replies, without_signature

MAIL = (
    "<html><head><title>Mail</title><style>p{color:red}</style></head><body><!-- hidden -->"
    "<![if !mso]><p class='late'>The <b>lift</b> is\n late &amp; loud<br>again</p><![endif]>"
    "<blockquote>We are sorry</blockquote></body></html>"
)


def test_html_becomes_what_a_browser_shows():
    assert plain_text(MAIL) == "The lift is late & loud\nagain\n> We are sorry"


@pytest.mark.parametrize(
    "text", ["a < b and b > c", "Centre a <div>?", "Ann <ann@example.org>", "I <3 it &amp;"]
)
def test_other_texts_stay_as_they_are(text):
    assert plain_text(text) == text


@pytest.mark.parametrize(
    "rest",
    [
        "\n> We are sorry\n> for that",
        "\nOn 3 May 2024, the desk wrote:\nWe are sorry",
        "\n-----Original Message-----\nWe are sorry",
        "\nFrom: Desk\nSent: Monday\nWe are sorry",
        "\n\nKind regards,\nMira",
        "\n-- \nMira",
    ],
)
def test_replies_and_signatures_can_be_removed(rest):
    assert without_signature(without_replies(f"The lift is late{rest}")) == "The lift is late"


def test_a_text_is_never_stripped_to_nothing():
    assert without_replies("> only a quote") == "> only a quote" and without_signature("Regards") == "Regards"


def test_a_word_is_found_again_outside_the_markup():
    start, end = place_in_original(MAIL, plain_text(MAIL), 12, 16)
    assert MAIL[start - 1 : end + 2] == " late &"


def test_a_model_that_learned_from_mail_answers_it_as_it_does_plain_text(tmp_path, tiny_encoder):
    mail, toy = "<html><style>p {{margin: 0}}</style><p>{}</p></html>", toy_rows(60, 0)
    rows = [{"text": mail.format(row["text"]), "mood": row["mood"]} for row in toy]
    task = {"kind": "classification", "train": rows, "text": "text", "label": "mood"}
    config = {"encoder": str(tiny_encoder), "tasks": {"mood": task}}
    model = minbert.train(config, tmp_path / "model", set={"train.tune": "heads", "train.report": False})
    answers = model.predict([row["text"] for row in toy])
    assert answers == model.predict([row["text"] for row in rows])
    assert [answer["prediction"] for answer in answers] == [row["mood"] for row in toy]
