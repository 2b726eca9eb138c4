"""A small coded survey of a library's visitors, for tests to lay out in many ways. It is model-written."""

import csv
import random
from collections import Counter

from minbert.config.files import read_draft
from minbert.corpus.corpus import read_split
from minbert.guess import init

PHRASES = {
    "Cost": ["the fines add up quickly", "printing is far too expensive", "membership should be free"],
    "Noise": ["people talk in the reading room", "phones keep ringing upstairs", "the cafe is very loud"],
    "Time": ["you close before I finish work", "weekend opening is too short", "mornings start too late"],
    "Books": ["new novels are never in", "the science shelf is outdated", "comics are always missing"],
}
THEMES = list(PHRASES)
OPENINGS = ["Honestly", "Sadly", "As a student", "Lately", "For my family", "This winter", "Once again"]
ENDINGS = ["here", "at the old branch", "in my view", "these days", "as I told the desk", "by the park"]
NEUTRAL = ["I came with my aunt", "I only pass by", "my bus stops outside", "I moved here recently"]


def answers(count=60, sizes=(1, 1, 2, 2, 3), seed=0):
    """Distinct texts, each with the phrase for each of its themes."""
    generator, rows = random.Random(seed), {}
    while len(rows) < count:
        themes = generator.sample(THEMES, sizes[len(rows) % len(sizes)])
        said = {theme: generator.choice(PHRASES[theme]) for theme in themes}
        middle = ", and ".join(said.values()) or generator.choice(NEUTRAL)
        rows[f"{generator.choice(OPENINGS)}, {middle} {generator.choice(ENDINGS)}."] = said
    return rows


SEVERAL, SINGLE = answers(), answers(sizes=[1])


def truth(rows):
    return Counter((text, frozenset(themes)) for text, themes in rows.items())


def learned(examples):
    sets = (label if isinstance(label, tuple) else [label] for label in examples.labels)
    return Counter((texts[0], frozenset(label)) for texts, label in zip(examples.texts, sets, strict=True))


def write(path, header, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header, *rows] if header else rows)
    return path


def codes(themes, padding="", width=3):
    return [*themes, *[padding] * (width - len(themes))]


def ticks(themes, yes="x", no=""):
    return [yes if theme in themes else no for theme in THEMES]


def guessed(files, **hints):
    """The proposal, and each of its tasks with the rows that it then reads."""
    proposal = init(files, **hints)
    tasks = read_draft(proposal.config).validate().tasks.values()
    return proposal, [(task, read_split(task, "train")) for task in tasks]
