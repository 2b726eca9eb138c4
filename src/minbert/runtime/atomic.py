"""Files that are either whole or absent, whenever the process dies."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safetensors import SafetensorError

from minbert.errors import MinbertError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is written and on disk."""
    scratch = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.unlink(missing_ok=True)  # one left by a killed run has the wrong permissions
        scratch.touch()
        mode = scratch.stat().st_mode
        yield scratch
        _settle(scratch, mode)
        scratch.replace(path)
    except (OSError, SafetensorError) as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder that becomes `path`, which is absent or empty, once all its files are on disk."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", f"{path.name}.", path.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            yield draft
            for file in draft.iterdir():
                _settle(file, draft.stat().st_mode & 0o666)
            if path.exists():
                path.rmdir()
            draft.rename(path)
    except OSError as error:
        raise cannot_write(path, error) from error


def _settle(path: Path, mode: int) -> None:
    path.chmod(mode)  # safetensors makes a file that only its owner can read
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def cannot_write(path: Path, error: Exception) -> MinbertError:
    reason = getattr(error, "strerror", None) or error
    return MinbertError(
        f"Could not write {path}: {reason}. What was saved before is unharmed. "
        "Make room on the disk or choose another folder; a training run goes on with --resume."
    )
