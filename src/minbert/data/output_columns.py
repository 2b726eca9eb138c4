"""The columns that minbert itself adds to a table. They hold its guesses, which are nobody's labels."""

import re
from collections.abc import Sequence

from minbert.tables.table import name_key

_FIELDS = re.compile(
    r"prediction|confidence|low|high|cut|explanation|needs_review|review(_\w+)?|novelty|priority|suggested|"
    r"label_by|ok|none|stamp|top\d+(_probability)?|probability_.*"
)
OF_DISCOVER = ("theme", "theme_parent", "theme_others", "theme_similarity")


def output_columns(names: Sequence[str]) -> set[int]:
    """Their places, from 0. A task's are known by `TASK_prediction`, or else by two of its other columns."""
    keys = [name_key(name) for name in names]
    found = {i for i, key in enumerate(keys) if key in OF_DISCOVER} if OF_DISCOVER[-1] in keys else set()
    tasks = {key.rpartition("_")[0] for key in keys if key.endswith(("_prediction", "_stamp", "_suggested"))}
    for task in tasks:
        fields = {i for i, key in enumerate(keys) if _is_field(key, task)}
        if f"{task}_prediction" in keys or len(fields) > 1:
            found |= fields
    return found


def _is_field(key: str, task: str) -> bool:
    return key.startswith(f"{task}_") and _FIELDS.fullmatch(key[len(task) + 1 :]) is not None
