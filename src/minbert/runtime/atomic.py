"""Files and folders that are either whole or absent, whenever the process dies.

A draft is made in a scratch folder beside its target, then renamed. The writer holds a lock in that folder,
and the system drops the lock when the process dies. That is how the next writer tells litter from live work.
"""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from safetensors import SafetensorError

from minbert.errors import MinbertError

_SCRATCH = re.compile(r".*\.minbert-[0-9a-f]{16}\.partial", re.DOTALL)
_LOCK, _DRAFT = "lock", "draft"
_SWAP, _GONE = "minbert-swap", ".gone"


@contextmanager
def drafting(path: Path, choose_place: Callable[[Path], Path] | None = None) -> Iterator[Path]:
    """Yield a free path, at which to make a file or a folder that then takes the place of `path`.

    For callers that explain an OSError themselves. A device or a pipe is written to, never replaced.
    `choose_place` is shown the finished draft, and may give another name in the same folder.
    """
    if is_stream(path):
        with tempfile.TemporaryDirectory(prefix="minbert-") as folder:
            yield (draft := Path(folder, _DRAFT))
            with draft.open("rb") as source, path.open("ab") as stream:
                shutil.copyfileobj(source, stream)
        return
    path = path.absolute()  # "." has no name
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_litter(path.parent)
    with _scratch_folder(path) as scratch:
        draft = scratch / _DRAFT
        usual_mode = scratch.stat().st_mode & 0o666
        mode = path.stat().st_mode if path.is_file() else usual_mode
        if mode & 0o044 != usual_mode & 0o044:  # the draft of a private file is private too
            scratch.chmod(0o700)
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            _settle(file, mode)
        if draft.is_dir() and path.is_dir():
            path.rmdir()
        draft.replace(choose_place(draft) if choose_place else path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is written and on disk."""
    try:
        with drafting(path) as draft:
            yield draft
    except (OSError, SafetensorError) as error:
        raise cannot_write(path, error) from error


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder that becomes `path`, which is absent or empty, once all its files are on disk."""
    with replacing(path) as draft:
        draft.mkdir()
        yield draft


def swap_files(folder: Path, new: Sequence[Path], gone: Sequence[Path]) -> None:
    """Copy the files of `new` into a folder and remove those of `gone`, all or none.

    They first wait together in a subfolder. Once that exists the swap counts as done, and if the process
    dies, the next reader's `finish_swap` completes it.
    """
    finish_swap(folder)
    with new_folder(folder / _SWAP) as waiting:
        for path in new:
            shutil.copyfile(path, waiting / path.name)
        for path in gone:
            (waiting / f"{path.name}{_GONE}").touch()
    finish_swap(folder)


def finish_swap(folder: Path) -> None:
    waiting = folder / _SWAP
    if not os.path.isdir(waiting) or waiting.is_symlink():  # noqa: PTH112 (never raises)
        return
    try:
        for path in list(waiting.iterdir()):
            target = folder / path.name.removesuffix(_GONE)
            with suppress(FileNotFoundError):  # another process is finishing it too
                if path.name.endswith(_GONE):
                    target.unlink(missing_ok=True)
                    path.unlink()
                    continue
                if target.is_file() and not path.is_symlink():
                    with suppress(PermissionError):  # a memory stick has no modes
                        shutil.copymode(target, path)
                path.replace(target)
        waiting.rmdir()
    except FileNotFoundError:
        return
    except OSError as error:
        raise MinbertError(
            f"Could not move the new files from {waiting} into {folder}: {error.strerror}. Nothing is lost. "
            "Close any program that has them open, or copy the folder to a place where you may write."
        ) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def cannot_write(path: Path, error: Exception) -> MinbertError:
    message = (
        f"Could not write {path}: {getattr(error, 'strerror', None) or error}. What was saved before is "
        "unharmed. Check that there is room and that no other program has it open, or choose another place."
    )
    checkpoints = (path.parent, path.parent / "checkpoint")
    if any(os.path.isfile(folder / "state.safetensors") for folder in checkpoints):  # noqa: PTH113 (never raises)
        message += " Training goes on with --resume."
    return MinbertError(message)


def is_stream(path: Path) -> bool:
    """/dev/stdout counts even when the shell has pointed it at a file."""
    is_descriptor = path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or path.is_char_device() or path.is_fifo()


def remove_litter(folder: Path) -> None:
    """Remove the drafts that killed processes left in a folder, and nothing else."""
    drafts = []
    with suppress(OSError):  # a folder may take files and yet not be listed
        drafts = [path for path in folder.glob("*.partial") if _SCRATCH.fullmatch(path.name)]
    for path in drafts:
        with suppress(OSError, NotImplementedError):  # locked, gone already, or another user's
            if not path.is_symlink():
                _remove_if_dead(path)


def _remove_if_dead(scratch: Path) -> None:
    with FileLock(scratch / _LOCK, timeout=0):
        shutil.rmtree(scratch, ignore_errors=True)
    if os.name == "nt":  # which removes no open file, whether the lock is ours or a new writer's
        (scratch / _LOCK).unlink(missing_ok=True)
        scratch.rmdir()


@contextmanager
def _scratch_folder(path: Path) -> Iterator[Path]:
    while True:
        scratch = path.with_name(f"{path.name[:40]}.minbert-{secrets.token_hex(8)}.partial")
        scratch.mkdir()
        lock = FileLock(scratch / _LOCK, timeout=0)
        if _claim(lock):
            break
    try:
        yield scratch
    finally:
        lock.release()
        shutil.rmtree(scratch, ignore_errors=True)


def _claim(lock: BaseFileLock) -> bool:
    """False if another writer took the new folder for litter before it was locked."""
    try:
        lock.acquire()
    except (Timeout, FileNotFoundError, FileExistsError):
        return False
    except (OSError, NotImplementedError):  # on a disk without locks, nobody can sweep either
        return True
    return Path(lock.lock_file).exists()


def _settle(path: Path, mode: int) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    with suppress(PermissionError):  # a memory stick has no modes
        path.chmod(mode)  # safetensors makes a file that only its owner can read
