"""What an export holds for those who run it in another language: a program, and answers to check against."""

import json
from importlib.resources import files
from pathlib import Path

from minbert.data.inputs import as_input
from minbert.predict.answering import answers_from
from minbert.predict.predictor import Predictor
from minbert.runtime import atomic
from minbert.store.model import TaskSpec
from minbert.store.stored import EXAMPLE_FILE, EXPECTED_FILE
from minbert.tasks.classes import Classes
from minbert.tasks.detail import PLAIN

NAMES_TRIED = 5  # of a task's classes, as texts, so that the answers are not all alike
_TEXTS = (
    "Thank you, that was quick and very kind.",
    "I waited THREE hours, and nobody called back!",
    "Crème brûlée in 東京 for €4.50 😀",
    "?",
    "",
)


def write_example(folder: Path, export: Predictor) -> None:
    expected = {}
    for name, task in export.spec.tasks.items():
        blanks = [""] * len(task.extras.names)
        inputs = _made_up(task, export.spec.max_length)
        rows = [as_input([*texts, *blanks], len(texts)) for texts in inputs]
        answers = answers_from(export, name, rows, export.run({name: rows}, with_novelty=True), PLAIN)
        expected[name] = [{"texts": texts, "answer": x} for texts, x in zip(inputs, answers, strict=True)]
    atomic.write_text(folder / EXPECTED_FILE, json.dumps(expected, indent=2, ensure_ascii=False) + "\n")
    atomic.write_text(folder / EXAMPLE_FILE, files(__package__).joinpath(EXAMPLE_FILE).read_text("utf-8"))


def _made_up(task: TaskSpec, max_length: int) -> list[list[str]]:
    names = task.labels.classes[:NAMES_TRIED] if isinstance(task.labels, Classes) else []
    # Without "<", which could make a name HTML.
    texts = [*(str(name).replace("_", " ").replace("<", " ") for name in names), *_TEXTS]
    if len(task.text) == 2:
        return [[text, other] for text, other in zip(texts, reversed(texts), strict=True)]
    too_long = "It was good at first. " * (max_length // 8) + "Then it all went wrong. " * (max_length // 8)
    return [[text] for text in (*texts, too_long)]
