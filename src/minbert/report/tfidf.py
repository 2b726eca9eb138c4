"""A baseline that reads the text: TF-IDF of words and letters, and a linear model, on the same rows."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from minbert.corpus.corpus import Corpus
from minbert.data.examples import Examples
from minbert.data.inputs import Texts
from minbert.data.splits import NO_FOLD
from minbert.tasks import AnyKind, Multilabel
from minbert.tasks.extras import Extras
from minbert.tasks.kind import Outputs

MOST_ROWS, MOST_CHARACTERS = 20_000, 40_000_000  # that it learns from
SPELT_CHARACTERS = 2_000  # of a text, which are also read letter by letter
MOST_TARGETS = 2**22  # rows times classes, past which it would take longer than the model
EXACT_UP_TO = 3_000  # rows. The exact solution needs a rows × rows matrix.
PENALTY = 1.0


def tfidf_scores(corpus: Corpus, dev: dict[str, Examples]) -> dict[str, float]:
    """On the rows that the model was scored on, and with its folds where it was cross-validated."""
    scores = {}
    for name, rows in dev.items():
        task = corpus.tasks[name]
        if task.kind.tags_tokens:  # TF-IDF labels only whole texts
            continue
        if name in corpus.cross_validated:
            scores[name] = _out_of_fold(task.kind, task.extras, task.train, corpus.folds[name])
        elif task.train:
            scores[name] = tfidf_score(task.kind, task.extras, task.train, rows)
    return scores


def tfidf_score(kind: AnyKind, extras: Extras, train: Examples, rows: Examples) -> float:
    train = train.sample(min(MOST_ROWS, MOST_TARGETS // kind.width))
    features = _features([*train.texts, *rows.texts], extras)
    outputs = _fitted_outputs(kind, features[: len(train)], train.labels, features[len(train) :])
    return kind.scorer(outputs, rows.labels)(np.arange(len(rows)))


def _out_of_fold(kind: AnyKind, extras: Extras, train: Examples, folds: np.ndarray) -> float:
    features, outputs = _features(train.texts, extras), np.zeros((len(train), kind.width), np.float32)
    for fold in set(folds.tolist()) - {NO_FOLD}:
        here = folds == fold
        outputs[here] = _fitted_outputs(kind, features[~here], train.take(~here).labels, features[here])
    return kind.scorer(outputs, train.labels)(np.flatnonzero(folds != NO_FOLD))


def _features(rows: Sequence[Texts], extras: Extras) -> Any:
    """A sparse matrix. Words are counted over all these rows, which takes no labels."""
    from scipy import sparse  # slow to import

    of_texts = _text_features(extras.written(rows))
    return sparse.hstack([of_texts, extras.features(rows)], format="csr") if extras.width else of_texts


def _text_features(rows: Sequence[Texts]) -> Any:
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    longest = max(MOST_CHARACTERS // len(rows), SPELT_CHARACTERS)
    texts = [f"{text[:longest]} _" for row in rows for text in row]  # never an empty vocabulary
    starts = [text[: SPELT_CHARACTERS + 2] for text in texts]
    shared = {"sublinear_tf": True, "dtype": np.float32}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", **shared)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared)
    vectors = sparse.hstack([words.fit_transform(texts), letters.fit_transform(starts)], format="csr")
    if len(rows[0]) == 1:
        return vectors
    first, second = vectors[::2], vectors[1::2]
    product = first.multiply(second)
    return sparse.hstack([abs(first - second), product, sparse.csr_matrix(product.sum(1))], format="csr")


def _fitted_outputs(kind: AnyKind, known: Any, labels: Sequence[Any], new: Any) -> Outputs:
    from sklearn.linear_model import Ridge

    if kind.kind == "classification" and len(labels) > EXACT_UP_TO and kind.disagree(labels):
        return _by_margins(kind, known, labels, new)
    targets = kind.as_soft(kind.targets(labels)).reshape(len(labels), -1)[:, : kind.width]
    mean, solver = targets.mean(0), "cholesky" if len(labels) <= EXACT_UP_TO else "sparse_cg"
    ridge = Ridge(PENALTY, fit_intercept=False, solver=solver, tol=1e-2).fit(known, targets - mean)
    outputs = (ridge.predict(new).reshape(new.shape[0], -1) + mean).astype(np.float32)
    if isinstance(kind, Multilabel):  # each class is given as often as training has it
        cuts = [np.quantile(own, 1 - share) for own, share in zip(outputs.T, mean, strict=True)]
        thresholds = np.array(kind.thresholds)
        return (outputs - cuts + np.log(thresholds / (1 - thresholds))).astype(np.float32)
    return outputs


def _by_margins(kind: AnyKind, known: Any, labels: Sequence[Any], new: Any) -> Outputs:
    """On many rows a few passes of an SVM are as quick as a rough ridge regression, and right more often."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm = LinearSVC(dual=True, tol=0.1, max_iter=20, random_state=0).fit(known, kind.targets(labels))
    return kind.as_soft(svm.predict(new))
