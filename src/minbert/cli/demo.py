"""`minbert demo`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli.output import (
    print_lines,
    print_table,
    print_training,
    resumable,
    say_next,
)
from minbert.runtime.console import say


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the model goes.")] = Path("minbert-demo"),
) -> None:
    """Train a model of three tasks on a few hundred shop messages, and try it.

    Example: minbert demo --out my-demo
    """
    from minbert.workflows.demo import NEW_MESSAGES, NEW_PAIRS, train_demo

    with resumable():
        train_demo(out)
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
    say(f"\nThe config and its model-written examples are in {out / 'example'}.")
    say("For your own files, run: minbert init FILE...")
    say_next("predict", out, "--text", "My parcel never arrived.")
