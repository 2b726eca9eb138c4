"""The folder of a run: one run at a time, nothing overwritten, and no resuming of a different run."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from minbert.config import Config
from minbert.config.files import read_draft
from minbert.errors import MinbertError
from minbert.runtime import atomic
from minbert.spec.stored import (
    CARD_FILE,
    CONFIG_FILE,
    METRICS_FILE,
    REPORT_FILE,
    SPEC_FILE,
    SUMMARY_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
)
from minbert.tasks.corpus import TaskData
from minbert.training.state.checkpoints import CHECKPOINT_FOLDER, SAVED_FILE, STATE_FILE
from minbert.training.state.tensor_file import damaged

CHECKPOINT_VERSION = 1
_RUN_FILE, _LOCK_FILE = "run.json", "lock"
_WRITTEN = (CARD_FILE, REPORT_FILE, CONFIG_FILE, METRICS_FILE, SUMMARY_FILE, TOKENIZER_FILE, WEIGHTS_FILE)
# These change nothing but rounding in what is learned, so a resumed run may have others.
_FREE_KEYS = ("device", "pass_tokens", "checkpoint_every", "conflict_every", "tensorboard", "report")
_FILLED_IN = (
    "encoder_revision",
    "train.steps",
    "train.learning_rate",
    "train.freeze_layers",
    "train.max_length",
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint = path, path / CHECKPOINT_FOLDER
        self._lock = FileLock(self.checkpoint / _LOCK_FILE, timeout=0)
        self._made = False

    def claim(self, config: Config, *, resume: bool) -> bool:
        """Take the folder for this run. Gives True, and takes nothing, if the run has already finished."""
        if (self.path / SPEC_FILE).exists():
            if not resume:
                raise MinbertError(f"{self.path} already holds a model. Choose another --out, or delete it.")
            if (self.path / CONFIG_FILE).is_file():
                self._refuse_changes(
                    _settings(read_draft(self.path / CONFIG_FILE).validate()), _settings(config)
                )
            if (self.checkpoint / _RUN_FILE).exists():  # it was killed while tidying up
                shutil.rmtree(self.checkpoint, ignore_errors=True)
            return True
        self._refuse_strangers()
        try:
            self._made = not self.path.exists()
            self.checkpoint.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise MinbertError(
                f"Another run is using {self.path}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise atomic.cannot_write(self.path, error) from error
        if not self._has_state and (self.checkpoint / SAVED_FILE).exists():
            raise damaged(self.checkpoint, f"it has lost its {STATE_FILE}")
        if self._has_state and not resume:
            raise MinbertError(
                f"{self.path} holds an unfinished run. Go on with --resume, or choose another --out."
            )
        return False

    def begin(self, config: Config, data: Mapping[str, str]) -> None:
        """Record what is being trained, or check it against the record if there is a checkpoint."""
        path = self.checkpoint / _RUN_FILE
        run = {"format_version": CHECKPOINT_VERSION, "settings": _settings(config), "data": data}
        if not self._has_state:
            atomic.write_text(path, json.dumps(run, indent=2))
            return
        try:
            saved = json.loads(path.read_bytes())
            if saved["format_version"] > CHECKPOINT_VERSION:
                raise MinbertError(f"The checkpoint in {self.path} is from a newer minbert. Upgrade minbert.")
            changed = [name for name in saved["data"] | data if saved["data"].get(name) != data.get(name)]
            # The seed, or a column's name, changes the rows too. Then it is the cause to name.
            self._refuse_changes(
                saved["settings"], _settings(config), ignoring=("train.steps",) if changed else ()
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(path, error) from error
        if changed:
            raise MinbertError(
                f"Cannot resume {self.path}, since something has changed in {', '.join(changed)}. "
                "Put it back as it was, or start again with another --out."
            )

    def release(self) -> None:
        """Leave a checkpoint only if it is of use, and no trace of a run that never began."""
        if not self._lock.is_locked:
            return
        self._lock.release()
        begun = self._has_state or (self.checkpoint / _RUN_FILE).exists()
        if (self.path / SPEC_FILE).exists() or not begun:
            for path in sorted(self.checkpoint.iterdir(), key=lambda path: path.name == _RUN_FILE):
                path.unlink()
            self.checkpoint.rmdir()
        if self._made and not begun:
            with suppress(OSError):
                self.path.rmdir()

    @property
    def _has_state(self) -> bool:
        return (self.checkpoint / STATE_FILE).exists()

    def _refuse_strangers(self) -> None:
        if self.path.is_file():
            raise MinbertError(f"{self.path} is a file. Give --out a folder.")
        if self._has_state or (self.checkpoint / _RUN_FILE).exists():
            return
        others = [p for p in self.checkpoint.glob("*") if not p.name.startswith((_LOCK_FILE, _RUN_FILE))]
        for path in [*(self.path / name for name in _WRITTEN), *others]:
            if path.exists():
                raise MinbertError(f"Training would overwrite {path}. Choose another --out.")

    def _refuse_changes(
        self, saved: dict[str, Any], asked: dict[str, Any], ignoring: tuple[str, ...] = ()
    ) -> None:
        # A key that is not asked for here was left to its default, which the saved run has filled in.
        changes = [
            f"{key} was {json.dumps(saved.get(key))} and is now {json.dumps(value)}"
            for key, value in asked.items()
            if saved.get(key) != value
            and key not in ignoring
            and (value is not None or key not in _FILLED_IN)
        ]
        if changes:
            raise MinbertError(
                f"Cannot resume {self.path}, since the config has changed: {'; '.join(changes[:5])}. "
                "Change it back, or start again with another --out."
            )


def data_digests(tasks: Mapping[str, TaskData]) -> dict[str, str]:
    """Of the rows as read, so that a file may be moved, or saved again in another form."""
    digests = {}
    for name, task in tasks.items():
        if isinstance(task.config.label_names, str):
            digests[f"the label names of {name}"] = digest_of(task.kind.model_dump()["classes"])
        for split, examples in (("train", task.train), ("dev", task.dev)):
            for number, file in enumerate(examples.files):
                digest, own = hashlib.sha256(), examples.take(examples.origins[:, 0] == number)
                for start in range(0, len(own), 10_000):
                    part = slice(start, start + 10_000)
                    digest.update(json.dumps([own.texts[part], own.labels[part]]).encode())
                digests[f"{file.table.name} ({name}, {split})"] = digest.hexdigest()
    return digests


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _settings(config: Config) -> dict[str, Any]:
    """Dotted keys. Paths are left out or cut to a name, since files may move and have their digests."""
    exclude: Any = {"train": set(_FREE_KEYS), "tasks": {"__all__": {"train", "dev", "test"}}}
    return dict(_flatten(config.model_dump(mode="json", exclude=exclude))) | {"tasks": list(config.tasks)}


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict) and key != "class_weights":
            yield from _flatten(value, f"{prefix}{key}.")
        elif key in ("encoder", "label_names") and isinstance(value, str) and Path(value).is_absolute():
            yield prefix + key, Path(value).name
        else:
            yield prefix + key, value
