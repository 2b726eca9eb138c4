"""A baseline that reads the text: TF-IDF of words and letters, and a linear model, on the same rows."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.corpus.corpus import Corpus
from minbert.data.examples import Examples
from minbert.data.inputs import Texts
from minbert.data.splits import NO_FOLD
from minbert.store.model import ModelSpec
from minbert.tasks.coding import Loss
from minbert.tasks.kind import Kind, Outputs

MOST_ROWS, MOST_CHARACTERS = 20_000, 40_000_000  # that it learns from
SPELT_CHARACTERS = 2_000  # of a text, which are also read letter by letter
MOST_TARGETS = 2**22  # rows times classes, past which it would take longer than the model
EXACT_UP_TO = 3_000  # rows. The exact solution needs a rows × rows matrix.
PENALTY = 1.0
DECIDED = 12.0  # log odds that no threshold overrules

Metrics = dict[str, float]
Rows = NDArray[np.int64]


def tfidf_summary(spec: ModelSpec, corpus: Corpus, dev: Mapping[str, Examples]) -> dict[str, Any]:
    """Its part of a training summary: on the rows that the model was scored on, with the same folds."""
    found = dict(_metrics_by_task(spec, corpus, dev))
    scores = {name: metrics[corpus.tasks[name].kind.metric] for name, metrics in found.items()}
    return {"tfidf": scores, "tfidf_metrics": found}


def recorded_tfidf(summary: Mapping[str, Any]) -> dict[str, Metrics]:
    """Some summaries have only each task's main score."""
    tasks, metrics = summary["dev"]["tasks"], summary.get("tfidf_metrics", {})
    return {
        name: metrics.get(name, {tasks[name]["metric"]: score})
        for name, score in summary.get("tfidf", {}).items()
        if name in tasks
    }


def has_tfidf(kind: Kind) -> bool:
    """It labels only whole texts."""
    return kind.loss in _SOLVERS


def _metrics_by_task(
    spec: ModelSpec, corpus: Corpus, dev: Mapping[str, Examples]
) -> Iterator[tuple[str, Metrics]]:
    for name, rows in dev.items():
        task = corpus.tasks[name]
        if not has_tfidf(task.kind) or not task.train:
            continue
        if name in corpus.cross_validated:
            yield name, _out_of_fold(spec, name, task.train, corpus.folds[name])
        else:
            yield name, tfidf_metrics(spec, name, task.train, rows)


def tfidf_metrics(spec: ModelSpec, name: str, train: Examples, rows: Examples) -> Metrics:
    kind = spec.kinds[name]
    train = train.sample(min(MOST_ROWS, MOST_TARGETS // kind.width))
    model = _LinearModel(kind, _features(spec, name, [*train.texts, *rows.texts]), train.labels)
    known, new = np.split(np.arange(len(train) + len(rows)), [len(train)])
    return kind.metrics(_SOLVERS[kind.loss](model, known, new), rows.labels)


def _out_of_fold(spec: ModelSpec, name: str, train: Examples, folds: NDArray[Any]) -> Metrics:
    kind = spec.kinds[name]
    model = _LinearModel(kind, _features(spec, name, train.texts), train.labels)
    outputs, is_scored = kind.no_outputs(len(train)), folds != NO_FOLD
    for fold in np.unique(folds[is_scored]):
        known, new = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        outputs[new] = _SOLVERS[kind.loss](model, known, new)
    return kind.metrics(outputs[is_scored], train.take(is_scored).labels)


def _features(spec: ModelSpec, name: str, rows: Sequence[Texts]) -> Any:
    """Sparse, and of what the model reads. Words are counted over all these rows, which takes no labels."""
    from scipy import sparse  # slow to import

    of_texts, extras = _text_features(spec.written(name, rows)), spec.extras(name)
    return sparse.hstack([of_texts, extras.features(rows)], format="csr") if extras.width else of_texts


def _text_features(rows: Sequence[Texts]) -> Any:
    from scipy import sparse
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

    longest = max(MOST_CHARACTERS // len(rows), SPELT_CHARACTERS)
    texts = [f"{text[:longest]} _" for row in rows for text in row]  # never an empty vocabulary
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", sublinear_tf=True, dtype=np.float32)
    # Runs of letters end at spaces, so each different word is spelt out once, however often it comes.
    tokens = CountVectorizer(token_pattern=r"\S+", dtype=np.float32)
    counts = tokens.fit_transform([text[: SPELT_CHARACTERS + 2] for text in texts])
    runs = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5), dtype=np.float32)
    spelt = counts @ runs.fit_transform(sorted(tokens.vocabulary_, key=tokens.vocabulary_.get))
    letters = TfidfTransformer(sublinear_tf=True).fit_transform(spelt)
    vectors = sparse.hstack([words.fit_transform(texts), letters], format="csr")
    if len(rows[0]) == 1:
        return vectors
    first, second = vectors[::2], vectors[1::2]
    product = first.multiply(second)
    return sparse.hstack([abs(first - second), product, sparse.csr_matrix(product.sum(1))], format="csr")


class _LinearModel:
    """Fits on some rows of `features`, and answers others. Only the first rows need have `labels`."""

    def __init__(self, kind: Kind, features: Any, labels: Sequence[Any]) -> None:
        self.kind, self.features, self.targets = kind, features, kind.targets(labels)
        self.soft_targets = kind.as_soft(self.targets).reshape(len(labels), -1)[:, : kind.width]
        labelled = features[: len(labels)]
        self.gram = (labelled @ labelled.T).toarray() if len(labels) <= EXACT_UP_TO else None  # for all folds

    def values(self, known: Rows, new: Rows) -> Outputs:
        from scipy.linalg import solve
        from sklearn.linear_model import Ridge

        mean = self.soft_targets[known].mean(0)
        features, targets = self.features[known], self.soft_targets[known] - mean
        if self.gram is None:
            ridge = Ridge(PENALTY, fit_intercept=False, solver="sparse_cg", tol=1e-2).fit(features, targets)
            return (ridge.predict(self.features[new]).reshape(len(new), -1) + mean).astype(np.float32)
        duals = solve(self.gram[np.ix_(known, known)] + PENALTY * np.eye(len(known)), targets, assume_a="pos")
        return (self.features[new] @ (features.T @ duals.astype(np.float32)) + mean).astype(np.float32)

    def one_class(self, known: Rows, new: Rows) -> Outputs:
        """On many rows a few passes of an SVM are as quick as a rough ridge, and right more often."""
        if self.gram is not None or len(np.unique(self.targets[known])) == 1:
            return self.values(known, new)
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        svm = LinearSVC(dual=True, tol=0.1, max_iter=20, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(self.features[known], self.targets[known])
        return self.kind.as_soft(svm.predict(self.features[new]))

    def each_class(self, known: Rows, new: Rows) -> Outputs:
        """Each class is given as often as training has it."""
        values, shares = self.values(known, new), self.soft_targets[known].mean(0)
        margins = values - [np.quantile(v, 1 - share) for v, share in zip(values.T, shares, strict=True)]
        return (np.where(margins > 0, DECIDED, -DECIDED) + margins).astype(np.float32)


_SOLVERS: dict[Loss, Callable[[_LinearModel, Rows, Rows], Outputs]] = {
    "squared": _LinearModel.values,
    "softmax": _LinearModel.one_class,
    "sigmoid": _LinearModel.each_class,
}
