"""How well coders agree: Krippendorff's alpha, and one coder scored against another as a model would be.

Both count every pair of a row's labels, weighted so that each label counts once (Krippendorff 2011,
"Computing Krippendorff's Alpha-Reliability"). So they take any number of coders, and rows that some missed.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from minbert.tasks.classes import Classes, label_key
from minbert.tasks.kind import Kind

Rows = Sequence[Sequence[Any]]  # for each row, the labels of two or more coders


def agreement(kind: Kind, rows: Rows) -> dict[str, Any]:
    """`alpha`, `metrics`, and the same by class under `classes`. Alpha is None where it is not defined."""
    if kind.form == "number":
        return _of_numbers(rows)
    if not isinstance(kind, Classes):
        return _of_sets([[{(span.type, span) for span in label} for label in row] for row in rows], ["f1"])
    names = {key: str(kind.classes[place]) for key, place in kind.index.items()}

    def named(label: Any) -> set[tuple[str, Hashable]]:
        return {(names.setdefault(label_key(name), str(name)), None) for name in kind.names_in(label)}

    metrics = ["accuracy" if kind.form == "class" else "micro_f1", "macro_f1"]
    return _of_sets([list(map(named, row)) for row in rows], metrics, by_chance=True)


def _of_sets(rows: Rows, metrics: Sequence[str], *, by_chance: bool = False) -> dict[str, Any]:
    """A label is a set of items, each a pair that starts with its class."""
    given, texts = Counter[str](), Counter[str]()
    confirmed: dict[str, float] = {}
    for labels in rows:
        votes = Counter(item for label in labels for item in label)
        texts.update({name for name, _ in votes})
        for (name, _), count in votes.items():
            given[name] += count
            confirmed[name] = confirmed.get(name, 0) + count * (count - 1) / (len(labels) - 1)
    total = sum(map(len, rows))

    def alpha(names: Sequence[str]) -> float | None:
        expected = sum(given[name] * (total - given[name]) for name in names) / (total - 1)
        observed = sum(given[name] - confirmed[name] for name in names)
        return 1 - observed / expected if by_chance and expected else None

    classes = {
        name: {"alpha": alpha([name]), "f1": confirmed[name] / given[name], "rows": texts[name]}
        for name in sorted(given)
    }
    micro = sum(confirmed.values()) / given.total() if given else 1.0
    macro = fmean(confirmed[name] / given[name] for name in given) if given else 1.0
    scores = dict(zip(metrics, (micro, macro), strict=False))
    return {"alpha": alpha(list(given)), "metrics": scores, "classes": classes}


def _of_numbers(rows: Rows) -> dict[str, Any]:
    values = np.concatenate([np.array(row, float) for row in rows])
    if not values.var():
        return {"alpha": None, "metrics": {}, "classes": {}}
    observed = sum(len(row) * np.var(row, ddof=1) for row in rows) / len(values)
    scores = {"pearson": float(1 - observed / values.var()), "rmse": float(np.sqrt(2 * observed))}
    return {"alpha": float(1 - observed / values.var(ddof=1)), "metrics": scores, "classes": {}}
