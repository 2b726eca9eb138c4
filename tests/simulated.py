"""A model whose errors are known, for `shares`. A text is a row's number, and its answer is looked up."""

from dataclasses import dataclass, field

import numpy as np

from minbert.fit.sample import measure_errors, profile_texts
from minbert.predict.predictor import Result
from minbert.shares.analysis import Request, find_shares
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.store.sample import FairSample, unit_vectors
from minbert.tasks.quantities import quantities_of

USUAL = np.array([0.3, 0.08, 0.02])  # the shares of the three classes
SKILL = 2.5  # how many standard deviations a class raises a row's score by


@dataclass
class Simulated:
    """Of one multilabel task, "pets". Its log odds are too high by `bias`."""

    spec: ModelSpec
    seed: int = 0
    bias: float = 1.5
    outputs: list = field(default_factory=list)
    vectors: list = field(default_factory=list)

    def __post_init__(self):
        self.chance, kind = np.random.default_rng(self.seed), self.spec.kinds["pets"].uncalibrated()
        self.spec = self.spec.with_only(["pets"]).with_labels({"pets": kind})
        self.names = [str(name) for name in kind.classes]
        rows, truth = self.draw(300)
        self.counted = truth.mean(0)
        outputs, vectors = self._of([[row["text"]] for row in rows])
        quantities, groups = quantities_of(kind), np.arange(len(rows))
        errors = measure_errors(quantities, quantities.expected(outputs), truth.astype(float), groups)
        texts = profile_texts(unit_vectors(vectors, len(rows)), groups)
        self.keep(FairSample(rows=len(rows), errors=errors, texts=texts))

    def keep(self, sample):
        task = self.spec.tasks["pets"].model_copy(update={"sample": sample})
        self.spec = self.spec.model_copy(update={"tasks": {"pets": task}})

    def draw(self, count, shares=USUAL, topic=-1, **columns):
        """Rows without labels, and their true classes."""
        truth = self.chance.random((count, 3)) < shares
        scores = SKILL * truth + self.chance.normal(size=truth.shape)
        vectors = self.chance.normal(size=(count, self.spec.shape.hidden))
        vectors[:, :3] = scores / 2
        vectors[:, topic] += 4
        first = len(self.outputs)
        self.outputs += list(SKILL * (scores - SKILL / 2) + np.log(USUAL / (1 - USUAL)) + self.bias)
        self.vectors += list(vectors)
        return [{"text": str(first + row)} | columns for row in range(count)], truth

    def labelled(self, rows, truth):
        labels = [[name for name, has in zip(self.names, row, strict=True) if has] for row in truth]
        return [row | {"pets": label} for row, label in zip(rows, labels, strict=True)]

    def run(self, inputs):
        outputs = {name: self._of(rows)[name == EMBEDDING] for name, rows in inputs.items()}
        return Result(outputs, 0, {})

    def shares(self, rows, **request):
        return find_shares(self, rows, Request(**request))

    def _of(self, rows):
        return [
            np.array([kept[int(text)] for (text,) in rows], np.float32)
            for kept in (self.outputs, self.vectors)
        ]


def figures(shares, names, **levels):
    """[share, low and high; classes] for one group or period, or for the whole table."""
    wanted = {dimension.name: None for dimension in shares.dimensions} | levels
    found = {row["class"]: row for row in shares.figures if wanted.items() <= row.items()}
    return np.array([[found[name][field] for name in names] for field in ("share", "low", "high")], float)
