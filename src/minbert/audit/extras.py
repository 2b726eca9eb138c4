"""Findings about extra columns: one that gives the label away, and one that cannot be learned from."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from minbert.audit.finding import Finding, Where
from minbert.corpus.corpus import TaskData
from minbert.tasks.classes import Classes, label_key
from minbert.tasks.extras import ExtraColumn

MOST_ROWS, FEWEST_ROWS = 20_000, 20
GIVES_AWAY = 0.6  # the share of the mistakes of ignoring everything that a column removes by itself
GIVES_A_NUMBER_AWAY = 0.85  # the same, of the squared error


def described(extra: ExtraColumn) -> dict[str, Any]:
    sizes: dict[str, dict[str, Any]] = {"category": {"categories": len(extra.categories)}, "text": {}}
    ends = {"min": extra.knots[0], "max": extra.knots[-1]} if extra.knots else {}
    return {"column": extra.column, "type": extra.type, **sizes.get(extra.type, ends)}


def in_words(columns: Sequence[dict[str, Any]]) -> str:
    def one(extra: dict[str, Any]) -> str:
        what = f"{extra['categories']:,} categories" if "categories" in extra else f"a {extra['type']}"
        ends = f" from {extra['min']:g} to {extra['max']:g}" if "min" in extra else ""
        return f'"{extra["column"]}" ({what}{ends})'

    return f"It also reads {', '.join(map(one, columns))}. To read one otherwise, set extra_types."


def extra_findings(task: TaskData) -> Iterator[Finding]:
    rows = task.train.sample(MOST_ROWS)
    where = Where.of("train", rows.files[0].table)
    for extra, cells in task.extras.by_column(rows.texts):
        if len(set(cells)) == 1 or (extra.type == "category" and not extra.categories):
            message = f'"{extra.column}" has no two values that both repeat, so nothing is learned from it.'
            yield Finding(
                "note", "useless_column", where, len(rows), message, "Remove it from extra_columns."
            )
        elif len(rows) >= FEWEST_ROWS and (found := _given_away(task, _groups(extra, cells), rows.labels)):
            message = f'"{extra.column}" by itself {found}, so it may give the label away.'
            fix = "Unless it is known before the label is, remove it from extra_columns."
            yield Finding("warning", "gives_label_away", where, len(rows), message, fix)


def _groups(extra: ExtraColumn, cells: Sequence[str]) -> list[Hashable]:
    if extra.type == "number":
        return np.searchsorted(extra.knots, extra.numbers(cells, str)).tolist()
    return [label_key(cell[:200]) for cell in cells]


def _given_away(task: TaskData, groups: list[Hashable], labels: Sequence[Any]) -> str | None:
    """Each row is guessed from the other rows of its group, or an id would seem to tell everything."""
    members = defaultdict(list)
    is_classes = isinstance(task.kind, Classes)
    values = [frozenset(task.kind.classes_of(label)) for label in labels] if is_classes else labels
    for group, value in zip(groups, values, strict=True):
        members[group].append(value)
    if is_classes:
        usual, usual_rows = Counter(values).most_common(1)[0]
        right = sum(_guessed_right(group, usual) for group in members.values())
        removes_most = right - usual_rows > GIVES_AWAY * (len(values) - usual_rows)
        return f"gives {right / len(values):.0%} of the labels" if removes_most else None
    mean = fmean(labels)
    left = sum(_squared_error(np.array(group), mean) for group in members.values())
    share = 1 - left / max(np.square(np.array(labels) - mean).sum(), 1e-300)
    return f"explains {share:.0%} of the labels' variance" if share > GIVES_A_NUMBER_AWAY else None


def _guessed_right(values: list[Any], usual: Any) -> int:
    (_, most), (_, second), *_ = [*Counter(values).most_common(2), (None, 0)]
    return most if most - 1 > second else values.count(usual) * (len(values) == 1)


def _squared_error(values: np.ndarray, mean: float) -> float:
    guesses = (values.sum() - values) / (len(values) - 1) if len(values) > 1 else mean
    return float(np.square(values - guesses).sum())
