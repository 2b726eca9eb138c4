"""transformers without its chatter, which speaks of choices that minbert has made for the user."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from minbert.errors import MinbertError, import_extra


@contextmanager
def quiet_transformers(why: str) -> Iterator[ModuleType]:
    """`why` is a sentence for the user who lacks the library."""
    try:
        transformers = import_extra("transformers", "transformers")
    except MinbertError as error:
        raise MinbertError(f"{why} {error}") from error
    logs = transformers.logging
    verbosity, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            logs.disable_progress_bar()
            yield transformers
    finally:
        logs.set_verbosity(verbosity)
        if had_bars:
            logs.enable_progress_bar()
