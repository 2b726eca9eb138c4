"""The parts of a task's head, each a linear fit on one block of features. `blend.py` weighs them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.corpus.corpus import TaskData
from minbert.heads.extras import fit_with_extras
from minbert.heads.features import KeptFeatures
from minbert.heads.fitted import Block, read_block
from minbert.heads.linear import FITS, LinearHead, Matrix, Problem, name_directions
from minbert.heads.name_tokens import NameTokens
from minbert.heads.ngrams import Vocabulary
from minbert.heads.ridge import dense_ridge, sparse_ridge
from minbert.text.ngrams import hashed
from minbert.text.tokenizer import Texts

PENALTIES = (0.05, 0.15, 0.5, 1.5)
ROWS_OF_A_RARE_CLASS = 5  # with so many, its name has half the say that it has with none


class Key(NamedTuple):
    name: str
    penalty: float = 0.0  # of a ridge. One is chosen for each name.


VECTOR, PRIOR, SHIFT, RARITY = Key("vector"), Key("prior"), Key("shift"), Key("rarity")
NAME_TOKENS = Key("name tokens", 1.0)  # like a ridge, its outputs have a scale of their own
ANY_SIGN = (SHIFT, RARITY)  # the weights of all others are zero or more


class Part(NamedTuple):
    block: Block
    head: LinearHead


class Parts(NamedTuple):
    of: dict[Key, Part]
    vocabulary: Vocabulary

    def outputs(self, features: KeptFeatures, name: str, rows: Sequence[Texts]) -> Matrix:
        """[rows, outputs, parts]"""
        wanted = {part.block for part in self.of.values()}
        blocks = {block: read_block(features, name, rows, block, self.vocabulary) for block in wanted}
        return np.stack([part.head.outputs(blocks[part.block]) for part in self.of.values()], 2)


def vector_problem(features: KeptFeatures, name: str, task: TaskData) -> Problem:
    """The rows, and after them the classes' names and descriptions."""
    words = task.kind.examples_in_words(task.config)
    texts = [*task.train.texts, *((text,) for text, _ in words)]
    targets = task.kind.training_targets([*task.train.labels, *(label for _, label in words)])
    return Problem(
        features=features.vectors(name, texts),
        targets=task.kind.as_soft(targets),
        is_row=np.arange(len(texts)) < len(task.train),
        class_weights=task.kind.class_weights(task.config, targets),
        is_pair=name in features.plan.spec.apart,
    )


def fit_vector_head(task: TaskData, problem: Problem) -> LinearHead:
    if task.extras.width:
        return fit_with_extras(task.kind.loss, problem, task.extras)
    return FITS[task.kind.loss](problem)


def fit_parts(
    features: KeptFeatures, name: str, task: TaskData, only: Collection[Key] | None = None
) -> Parts:
    """Every part at every penalty, or only those that a blend gives weight."""
    problem, texts = vector_problem(features, name, task)._replace(class_weights=None), task.train.texts
    vector_head = fit_vector_head(task, problem)
    targets = problem.targets[problem.is_row].reshape(len(texts), -1)
    parts = {VECTOR: Part("vectors", vector_head)} | _CONSTANTS[task.kind.loss](task, problem, vector_head)
    if task.kind.loss == "sigmoid":  # so that a rare class's outputs are as large as a common one's
        shares = (np.nansum(targets, 0) + 1) / (np.isfinite(targets).sum(0) + 2)
        targets = (targets / np.sqrt(shares * (1 - shares))).astype(np.float32)

    windows, names = features.windows(name, texts), features.name_tokens(name)
    vocabulary = Vocabulary.learn(windows, features.copies(name, texts), targets.shape[1], names.ids)
    tfidf = vocabulary.tfidf(windows)
    if len(names.ids):
        parts[NAME_TOKENS] = _for_name_tokens(names, vocabulary, tfidf.mean(0))
    tfidf.data *= vocabulary.is_common[tfidf.indices]
    ridges: dict[str, tuple[Block, _Ridge]] = {
        "pools": ("pools", partial(dense_ridge, lambda at: features.pools(name, [texts[i] for i in at]))),
        "ngrams": ("ngrams", lambda at, *rest: sparse_ridge(tfidf[at], *rest)),
    }
    if task.extras.width:
        ridges["columns"] = ("vectors", partial(_ridge_on_columns, task, problem))
    for part, (block, ridge) in ridges.items():
        if penalties := [each for each in PENALTIES if only is None or Key(part, each) in only]:
            heads = _on_known_rows(ridge, targets, penalties)
            parts |= {Key(part, each): Part(block, head) for each, head in zip(penalties, heads, strict=True)}
    return Parts(parts, vocabulary)


def _for_name_tokens(names: NameTokens, vocabulary: Vocabulary, usual: Matrix) -> Part:
    weight = np.zeros((len(names.likeness), len(vocabulary.rarity)), np.float32)
    weight[:, vocabulary.slots_of(hashed(names.ids))] = names.likeness
    return Part("ngrams", LinearHead(weight, -weight @ usual))


_Ridge = Callable[[NDArray[np.int64], Matrix, Sequence[float]], list[LinearHead]]  # rows, targets, penalties


def _on_known_rows(ridge: _Ridge, targets: Matrix, penalties: Sequence[float]) -> list[LinearHead]:
    """Each class is fitted on the rows where it was judged. Those judged on the same rows go together."""
    together: dict[bytes, list[int]] = {}
    for column, is_known in enumerate(np.isfinite(targets).T):
        together.setdefault(is_known.tobytes(), []).append(column)
    fits = []
    for columns in together.values():
        rows = np.flatnonzero(np.isfinite(targets[:, columns[0]]))
        rows = rows if len(rows) else np.arange(1)  # one row gives weights of zero
        fits.append(ridge(rows, np.nan_to_num(targets[np.ix_(rows, np.array(columns))]), penalties))
    order = np.argsort(np.concatenate(list(together.values())))
    return [
        LinearHead(*(np.concatenate(pieces)[order].astype(np.float32) for pieces in zip(*heads, strict=True)))
        for heads in zip(*fits, strict=True)
    ]


def _ridge_on_columns(
    task: TaskData, problem: Problem, rows: NDArray[np.int64], targets: Matrix, penalties: Sequence[float]
) -> list[LinearHead]:
    """The extra columns alone, so that they keep their say when other parts take over from the vector."""
    extras, inputs = task.extras, problem.features.shape[1]
    start = (inputs - extras.width) // (1 + extras.factors)
    heads = dense_ridge(
        lambda at: problem.features[at, start : start + extras.width], rows, targets, penalties
    )
    around = ((0, 0), (start, inputs - start - extras.width))
    return [LinearHead(np.pad(head.weight, around), head.bias) for head in heads]


def _constant(bias: Any, like: LinearHead) -> Part:
    outputs = np.broadcast_to(bias, like.bias.shape).astype(np.float32)
    return Part("vectors", LinearHead(np.zeros_like(like.weight), outputs))


def _prior(task: TaskData, problem: Problem, vector_head: LinearHead) -> dict[Key, Part]:
    return {PRIOR: _constant(task.kind.constant_output(task.train.labels), vector_head)}


def _for_label_sets(task: TaskData, problem: Problem, vector_head: LinearHead) -> dict[Key, Part]:
    """What all classes share, so that a rare one borrows strength: the worth of a name, and a base rate."""
    rarity = ROWS_OF_A_RARE_CLASS / (ROWS_OF_A_RARE_CLASS + np.nansum(problem.targets[problem.is_row], 0))
    rows = problem.features[problem.is_row]
    directions = name_directions(problem)
    weight = (directions * (rarity / (rows @ directions.T).std(0).clip(min=1e-3))[:, None]).astype(np.float32)
    return _prior(task, problem, vector_head) | {
        Key("names"): Part("vectors", LinearHead(weight, -weight @ rows.mean(0))),
        RARITY: _constant(rarity, vector_head),
        SHIFT: _constant(1, vector_head),
    }


_CONSTANTS: Mapping[str, Callable[[TaskData, Problem, LinearHead], dict[Key, Part]]] = {
    "softmax": _prior,
    "sigmoid": _for_label_sets,
    "squared": lambda task, problem, vector_head: {SHIFT: _constant(1, vector_head)},
}
