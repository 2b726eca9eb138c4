"""A tilde at the start of a path."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> str:
    """A name such as "~old.csv" stays. Path.expanduser raises on it, and Windows takes it for a user's."""
    first = "".join(Path(path).parts[:1])
    is_home = first == "~" or (first.startswith("~") and os.path.isdir(os.path.expanduser(first)))  # noqa: PTH111, PTH112
    return os.path.expanduser(path) if is_home else os.fspath(path)  # noqa: PTH111
