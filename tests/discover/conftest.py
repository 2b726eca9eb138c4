import random
import zlib

import numpy as np
import pytest

import minbert
from minbert.discover.find import CountingEncoder
from minbert.discover.words import content_words

SUBJECTS = {
    "parking": "spaces garage barrier ticket permit",
    "food": "meals soup menu portions kitchen",
    "waiting": "hours queue delay clock minutes",
    "nurses": "uniform shift bedside rounds matron",
    "billing": "invoice refund charge receipt payment",
    "cleaning": "floors toilets mop dust bins",
}


@pytest.fixture
def comments():
    """Writes rows of a text and its true subject."""

    def write(count=180, subjects=SUBJECTS, seed=0):
        chance, names = random.Random(seed), list(subjects)
        rows = []
        for name in (names[i % len(names)] for i in range(count)):
            first, second, third = chance.sample(SUBJECTS[name].split(), 3)
            rows.append({"comment": f"The {name} and the {first} with {second} or {third}.", "truth": name})
        return rows

    return write


@pytest.fixture
def by_words(monkeypatch):
    """Vectors that mean something, unlike a random encoder's: the sum of a direction for each word."""

    def direction(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=256)

    def encode(self, texts, advance=None):
        sums = np.array(
            [sum(map(direction, sorted(content_words(text)) or [text])) for text in texts]
        ).reshape(-1, 256)
        return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float32)

    monkeypatch.setattr(CountingEncoder, "__call__", encode)


@pytest.fixture
def discover(by_words, tiny_encoder):
    return lambda data, **options: minbert.discover(data, encoder=tiny_encoder, **options)
