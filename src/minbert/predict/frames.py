"""Answers as new columns of a pandas, polars or pyarrow frame, with types that do not depend on the rows."""

import re
from typing import Any

import narwhals.stable.v2 as nw
from narwhals.dtypes import DType

from minbert.errors import MinbertError
from minbert.predict.answering import example_answer
from minbert.predict.answers import Answers
from minbert.tables import cell_text
from minbert.tasks.classes import Classes

_TYPES: dict[type, DType] = {bool: nw.Boolean(), int: nw.Int64(), float: nw.Float64(), str: nw.String()}
_SPAN = {"start": int, "end": int, "label": str, "text": str, "confidence": float}
_TYPES[dict] = nw.Struct({field: _TYPES[kind] for field, kind in _SPAN.items()})
_HOLDS_CLASSES = re.compile(r"prediction|top\d+|review_labels")


def wrap(frame: Any) -> nw.DataFrame[Any]:
    try:
        wrapped = nw.from_native(frame, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise MinbertError(
            "Expected a frame whose columns' names all differ. Rename those that repeat."
        ) from None
    if isinstance(wrapped, nw.LazyFrame):
        raise MinbertError("Expected a frame that holds its rows, but got a lazy one. Collect it first.")
    if not isinstance(wrapped, nw.DataFrame):
        raise MinbertError(
            f"Expected a pandas or polars DataFrame or a pyarrow Table, but got a {type(frame).__name__}. "
            "For a list of texts, use predict."
        )
    if wrapped.implementation.is_pandas_like() and frame.columns.nlevels > 1:
        raise MinbertError("Expected a frame with one level of column names. Flatten its MultiIndex first.")
    return wrapped


def with_answers(frame: nw.DataFrame[Any], answers: Answers) -> Any:
    rows = [added for window in answers.windows() for _, added in window]
    tasks = answers.predictor.spec.tasks
    # A made-up answer shows each column's type, even when there are no rows.
    examples = [
        cell
        for task in answers.places
        for cell in answers.cells(task, example_answer(tasks[task], answers.detail))
    ]
    series = []
    for position, (name, (task, field)) in enumerate(zip(answers.columns, answers.fields, strict=True)):
        kind, example = tasks[task].labels, examples[position]
        types = {type(example)}
        if isinstance(kind, Classes) and _HOLDS_CLASSES.fullmatch(field):
            types = set(map(type, kind.classes))
        elif kind.tags_tokens and field == "prediction":
            types = {dict}
        values = [row[position] for row in rows]
        series.append(_series(frame, name, values, types, are_lists=isinstance(example, list)))
    return frame.with_columns(series).to_native()


def _series(
    frame: nw.DataFrame[Any], name: str, values: list[Any], types: set[type], *, are_lists: bool
) -> nw.Series[Any]:
    """`types` are those that a value, or an item of a list, can have."""
    backend, is_mixed = frame.implementation, len(types) > 1
    lacks_a_blank = None in values and types != {float}  # pandas' plain types have one only for floats
    if backend.is_pandas_like() and (is_mixed or are_lists or lacks_a_blank):
        return nw.new_series(name, values, nw.Object(), backend=backend)
    if is_mixed:  # such as the classes 1 and "other": as in Parquet, only text can hold both
        values = [
            None if value is None else list(map(cell_text, value)) if are_lists else cell_text(value)
            for value in values
        ]
    dtype = nw.String() if is_mixed else _TYPES[next(iter(types))]
    return nw.new_series(name, values, nw.List(dtype) if are_lists else dtype, backend=backend)
