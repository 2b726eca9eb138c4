"""`summary.json` quotes no row, though the messages that it records did when they were printed."""

import re
from typing import Any

# Findings that quote nothing but the names of the model's classes and columns.
_NAMES_ALONE = {"rare_class", "skewed", "missing_from_dev", "useless_column", "gives_label_away"}
_QUOTES = re.compile('".*"', re.DOTALL)  # to the last mark, since a cell may have some itself


def without_quotes(tree: Any, in_message: bool = False) -> Any:
    """A summary whose messages still say what was found and where."""
    if isinstance(tree, list):
        return [without_quotes(item, in_message) for item in tree]
    if isinstance(tree, dict) and not (isinstance(tree.get("code"), str) and tree["code"] in _NAMES_ALONE):
        return {key: without_quotes(item, key in ("message", "notes")) for key, item in tree.items()}
    return _QUOTES.sub('"…"', tree) if in_message and isinstance(tree, str) else tree
