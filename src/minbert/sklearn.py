"""scikit-learn estimators. A fit is `minbert.train` in memory, on one task."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from minbert.api.arguments import Changes, Flag, OptionalLocation, Time, shown
from minbert.api.inputs import as_rows
from minbert.api.training import train
from minbert.errors import MinbertError, quoted
from minbert.predict.predictor import say_cut
from minbert.tables.cells import is_missing, native
from minbert.tasks.classes import Label, label_key
from minbert.tasks.kind import Outputs
from minbert.text.tokenizer import Texts

__all__ = ["Classifier", "Regressor"]

_TASK = "label"
_NO_VECTORIZER = "Give the texts themselves, and leave out any vectorizer."
_ONE_FIT_AT_A_TIME = threading.Lock()  # the logger's level and torch's seed belong to the whole process


class _InvalidValue(MinbertError, ValueError):
    """Callers of an estimator expect a ValueError."""


class _Estimator(BaseEstimator):
    def __init__(
        self,
        encoder: OptionalLocation = None,
        *,
        tune: str = "heads",
        time: Time = None,
        random_state: int | np.random.RandomState | None = None,
        set: Changes = None,
        verbose: Flag = False,
    ) -> None:
        self.encoder = encoder
        self.tune = tune
        self.time = time
        self.random_state = random_state
        self.set = set
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.allow_nan = True, True, True
        tags.non_deterministic = self.time is not None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fit(self, X: Any, kind: str, labels: Sequence[object]) -> None:
        texts = _texts(X)
        if len(texts) != len(labels):
            raise _InvalidValue(
                f"X has {len(texts):,} rows, but y has {len(labels):,}. Give one label a row."
            )
        columns = ["text"] if len(texts[0]) == 1 else ["first", "second"]
        rows = [
            dict(zip(columns, cells, strict=True), label=label)
            for cells, label in zip(texts, labels, strict=True)
        ]
        config: dict[str, Any] = {
            "tasks": {_TASK: {"kind": kind, "train": rows, "text": columns, "label": "label"}},
            "train": {"tune": self.tune, "report": False, **self._seed()},
        }
        if self.encoder is not None:
            config["encoder"] = self.encoder
        if self.tune == "encoder":  # each fold of our own would be a fine-tuning, for a score nobody reads
            config["train"]["folds"] = 1
        try:
            with _ONE_FIT_AT_A_TIME, _quiet(unless=self.verbose):
                self.model_ = train(config, time=self.time, set=self.set)
        except MinbertError as error:
            raise _InvalidValue(str(error)) from None
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if names := _column_names(X):
            self.feature_names_in_ = np.array(names, object)

    def _seed(self) -> dict[str, object]:
        if self.random_state is None:
            return {}
        if isinstance(self.random_state, np.random.RandomState):
            return {"seed": int(self.random_state.randint(2**31 - 1))}
        return {"seed": native(self.random_state)}

    def _outputs(self, X: Any) -> Outputs:
        check_is_fitted(self)
        texts, names, fitted = _texts(X), _column_names(X), list(getattr(self, "feature_names_in_", []))
        if len(texts[0]) != self.n_features_in_:
            raise _InvalidValue(
                f"X has {len(texts[0])} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give texts or pairs, as to fit."
            )
        if names and fitted and names != fitted:
            raise _InvalidValue(f"X has the columns {quoted(names)}, but fit had {quoted(fitted)}.")
        result = self.model_._predictor.run({_TASK: texts})
        if self.verbose:
            say_cut(result.cut, self.model_._predictor.spec)
        return result.outputs[_TASK]

    @property
    def _kind(self) -> Any:
        return self.model_._predictor.spec.kinds[_TASK]


class Classifier(ClassifierMixin, _Estimator):
    """One class for each text, or pair of texts. docs/python.md has the parameters."""

    def fit(self, X: Any, y: Any) -> Self:
        classes, positions = _classes(_targets(y))
        names = _names(classes)
        self._fit(X, "classification", [names[position] for position in positions])
        self.classes_ = classes
        place = {label_key(name): position for position, name in enumerate(names)}
        self._class_of_output = [place[label_key(name)] for name in self._kind.classes]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Calibrated, with a column for each of `classes_`."""
        outputs = self._outputs(X).astype(np.float64)
        # A class stays at 0 if all of its rows were set aside for dev.
        probabilities = np.zeros((len(outputs), len(self.classes_)))
        probabilities[:, self._class_of_output] = softmax(outputs / self._kind.temperature, axis=1)
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


class Regressor(RegressorMixin, _Estimator):
    """One number for each text, or pair of texts. docs/python.md has the parameters."""

    def fit(self, X: Any, y: Any) -> Self:
        self._fit(X, "regression", _targets(y).tolist())
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        outputs = self._outputs(X)
        return np.array([answer["prediction"] for answer in self._kind.predictions(outputs)])


def _texts(X: Any) -> list[Texts]:
    if issparse(X):
        raise _InvalidValue(f"X is a sparse matrix. {_NO_VECTORIZER}")
    cells = np.asarray(X, dtype=object)  # not str, which would make every text as long as the longest
    parts = cells.shape[1] if cells.ndim == 2 else 1
    if cells.ndim not in (1, 2) or parts not in (1, 2):
        found = f"one of shape {cells.shape}" if cells.ndim else shown(X)
        raise _InvalidValue(f"X must be a list of texts, or a table of one or two text columns, not {found}.")
    if not len(cells):
        raise _InvalidValue("X has no rows. Give at least one text.")
    try:
        texts = as_rows(cells, range(parts), "X")
    except MinbertError as error:
        raise _InvalidValue(str(error)) from None
    if any(map(any, texts)) and not any(isinstance(cell, str | bytes) for cell in cells.flat):
        raise _InvalidValue(f"X has no text. {_NO_VECTORIZER}")
    return texts


def _column_names(X: Any) -> list[str]:
    names = list(getattr(X, "columns", []))
    return names if all(isinstance(name, str) for name in names) else []


def _targets(y: Any) -> NDArray[Any]:
    if y is None:
        raise _InvalidValue("This estimator requires y to be passed, but the target y is None.")
    try:
        targets = column_or_1d(np.asarray(y), warn=True)
    except ValueError as error:
        raise _InvalidValue(str(error)) from None
    # NumPy makes the word "nan" of a NaN in a list of words.
    cells = np.asarray(y, dtype=object).ravel()
    if missing := [row for row, cell in enumerate(cells) if is_missing(cell) or cell in (np.inf, -np.inf)]:
        raise _InvalidValue(f"y is missing, NaN or infinity at position {missing[0]}. Leave out such rows.")
    if targets.dtype.kind == "U" and not all(isinstance(cell, str) for cell in cells):
        targets = cells  # likewise a word of a number
    if len(targets) < 2:
        raise _InvalidValue(f"y has {len(targets)} sample(s), and learning needs at least two.")
    return targets


def _classes(targets: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    try:
        classes, positions = np.unique(targets, return_inverse=True)
    except TypeError:
        types = quoted(sorted({type(target).__name__ for target in targets}))
        raise _InvalidValue(f"y mixes {types}, which cannot be sorted. Give labels of one type.") from None
    if len(classes) == 1:
        raise _InvalidValue("y has one class, which leaves nothing to learn. Add rows of another.")
    has_fractions = targets.dtype.kind == "f" and (classes % 1).any()
    if has_fractions and len(classes) > len(targets) / 2:  # few that repeat, such as half stars, are classes
        raise _InvalidValue("Unknown label type: continuous. To predict numbers, use Regressor.")
    return classes, positions


def _names(classes: NDArray[Any]) -> list[Label]:
    """What the model calls them. It reads "Yes" and "yes" as one class, so such labels get numbers too."""
    labels: list[Label] = [
        cell if isinstance(cell := native(label), bool) else str(cell) for label in classes
    ]
    keys = list(map(label_key, labels))
    are_plain = all(key and not key.startswith("{") for key in keys)  # not blank, nor read as scores
    if are_plain and len(set(keys)) == len(keys):
        return labels
    return [f"{position}: {label}" for position, label in enumerate(labels)]


@contextmanager
def _quiet(*, unless: Flag) -> Iterator[None]:
    logger = logging.getLogger("minbert")
    level = logger.level
    if not unless:
        logger.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)
