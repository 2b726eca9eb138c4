"""`minbert demo`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli.output import print_lines, print_result, print_table, print_training, resumable, say_next
from minbert.runtime.console import say


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the models go.")] = Path("minbert-demo"),
) -> None:
    """Train one model on three tasks of shop messages. Then find and count the themes of a survey.

    Example: minbert demo --out my-demo
    """
    from minbert.workflows.demo import SURVEY

    with resumable():
        _answer_messages(out)
        _count_themes(out / SURVEY)
    say(f"\nThe configs and their model-written rows are in {out / 'example'} and {out / SURVEY}.")
    say("For your own files, run: minbert init FILE, or with no labels: minbert discover FILE")
    say_next("predict", out, "--text", "My parcel never arrived.")


def _answer_messages(out: Path) -> None:
    from minbert.workflows.demo import NEW_MESSAGES, NEW_PAIRS, train_shop

    _heading("One model learns the topic, mood and similarity of messages to a shop")
    train_shop(out)
    model = minbert.load(out)
    print_training(out, model.summary)
    topics, moods = (
        [f"{p['prediction']} ({p['confidence']:.0%})" for p in model.predict(NEW_MESSAGES, task)]
        for task in ("topic", "mood")
    )
    print_lines()
    print_table(("new message", "topic", "mood"), zip(NEW_MESSAGES, topics, moods, strict=True))
    print_lines()
    scores = [f"{p['prediction']:.1f}" for p in model.predict(NEW_PAIRS, "similarity")]
    print_table(
        ("new pair", "", "similarity"), [(*pair, s) for pair, s in zip(NEW_PAIRS, scores, strict=True)]
    )


def _count_themes(folder: Path) -> None:
    from minbert.predict.loading import open_predictor
    from minbert.workflows.demo import copy_survey
    from minbert.workflows.predict import predict_file
    from minbert.workflows.train import Run, train

    config, comments, model = copy_survey(folder), folder / "comments.csv", folder / "model"
    _heading("minbert discover: what do people say about two leisure centres?")
    themes = minbert.discover(comments, column="comment", encoder=config.encoder, out=folder / "themes.xlsx")
    print_result(themes)

    _heading("minbert train: here the themes are already tidied, and some of the comments coded")
    train(Run(config), model, resume=True)
    trained = minbert.load(model)
    print_training(model, trained.summary)
    sheet = predict_file(open_predictor(model), comments, folder / "coding.xlsx", worksheet=True, model=model)

    _heading("minbert shares: how often is each theme raised, and what changed?")
    shares = trained.shares(comments, date="date", every="quarter")
    print_result(shares)
    say(f"\nFor the charts, open {shares.save(folder / 'shares.html')}.")
    say(f"To code more comments, open {sheet.path}.")


def _heading(title: str) -> None:
    print_lines("", title, "=" * len(title))
