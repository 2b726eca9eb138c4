"""A standard output whose failures are messages, whichever command or library was writing."""

import os
import sys
from typing import Any, TextIO

from minbert.errors import MinbertError


class CheckedStdout:
    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream  # None when the shell has closed it

    def write(self, text: str) -> int:
        """Flushes at once, since a failure at Python's exit could no longer be explained."""
        if text == "":  # typer probes a stream so, and would swallow the error
            return 0
        if self._stream is None:
            raise MinbertError("Could not write to standard output, which is closed.")
        try:
            count = self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # Python tries the unwritten text again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if isinstance(error, BrokenPipeError):  # `head` has all that it wanted
                sys.exit(1)
            raise MinbertError(
                f"Could not write to standard output: {error.strerror or error}. "
                "Make room on the disk, or send the output elsewhere."
            ) from error
        return count

    def flush(self) -> None:
        pass

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
