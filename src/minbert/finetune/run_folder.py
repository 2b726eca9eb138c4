"""The folder of a run: one run at a time, nothing overwritten, and no resuming of a different run."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from minbert.config import Config
from minbert.config.files import read_draft, to_toml
from minbert.config.migrations import implied_by
from minbert.errors import MinbertError
from minbert.finetune.callbacks import BestModel, Callbacks
from minbert.finetune.learner import Learner
from minbert.finetune.monitor.journal import Journal, Record, read_steps
from minbert.finetune.state.checkpoints import CHECKPOINT_FOLDER, SAVED_FILE, STATE_FILE, Checkpoints
from minbert.finetune.state.sameness import as_it_began, changed_settings, settings_of
from minbert.finetune.state.signals import HeldSignals
from minbert.finetune.state.tensor_file import damaged
from minbert.plan.plan import Plan
from minbert.runtime import atomic
from minbert.runtime.processes import Processes
from minbert.store.stored import CONFIG_FILE, METRICS_FILE, ROWS_FILE, SPEC_FILE, model_files

CHECKPOINT_VERSION = 3  # it goes with the version of its config
_RUN_FILE, _LOCK_FILE = "run.json", "lock"
_OUR_FILE = re.compile(r"(lock|run\.json|saved|(state|best-\d+)\.safetensors)(\.partial)?")


class Claim(NamedTuple):
    finished: bool = False
    resumes: bool = False
    saved: Mapping[str, Any] | None = None  # the settings that the run began with

    def applied_to(self, config: Config) -> Config:
        """A run goes on under the defaults that it began with."""
        return config if self.saved is None else as_it_began(config, self.saved)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint = path, path / CHECKPOINT_FOLDER
        self._lock = FileLock(self.checkpoint / _LOCK_FILE, timeout=0)
        self._made = False

    def claim(self, config: Config, *, resume: bool) -> Claim:
        """Take the folder for this run, unless the run has already finished."""
        if (self.path / SPEC_FILE).exists():
            if not resume:
                raise MinbertError(f"{self.path} already holds a model. Choose another --out, or delete it.")
            if (self.path / CONFIG_FILE).is_file():
                saved = settings_of(read_draft(self.path / CONFIG_FILE).validate())
                self._refuse_changes(saved, Claim(saved=saved).applied_to(config))
            if self._saved_run():  # it was killed while tidying up
                self._remove_checkpoint()
            return Claim(finished=True)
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
        if not self._has_state:
            if (self.checkpoint / SAVED_FILE).exists():
                raise damaged(self.checkpoint, f"it has lost its {STATE_FILE}")
            return Claim()
        if not resume:
            raise MinbertError(
                f"{self.path} holds an unfinished run. Go on with --resume, or choose another --out."
            )
        return Claim(resumes=True, saved=self._run_to_resume()["settings"])

    def begin(self, config: Config, data: Mapping[str, str]) -> None:
        """Record what is being trained, or check it against the record if there is a checkpoint."""
        if not self._has_state:
            run = {"format_version": CHECKPOINT_VERSION, "settings": settings_of(config), "data": data}
            atomic.write_text(self.checkpoint / _RUN_FILE, json.dumps(run, indent=2))
            atomic.write_text(self.path / CONFIG_FILE, to_toml(config))
            return
        saved = self._run_to_resume()
        changed = [name for name in saved["data"] | data if saved["data"].get(name) != data.get(name)]
        # The seed, or a column's name, changes the rows too. Then it is the cause to name.
        self._refuse_changes(saved["settings"], config, ignoring=("train.steps",) if changed else ())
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
            self._remove_checkpoint()
        if self._made and not begun:
            with suppress(OSError):
                self.path.rmdir()

    @property
    def _has_state(self) -> bool:
        return (self.checkpoint / STATE_FILE).exists()

    def _saved_run(self) -> dict[str, Any] | None:
        """None unless `run.json` is there and is minbert's. Other programs use that name too."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            run = json.loads((self.checkpoint / _RUN_FILE).read_bytes())
            if isinstance(run["format_version"], int) and all(
                isinstance(run[k], dict) for k in ("settings", "data")
            ):
                return run
        return None

    def _run_to_resume(self) -> dict[str, Any]:
        run = self._saved_run()
        if run is None:
            raise damaged(self.checkpoint / _RUN_FILE, "it is missing, or is not a run's record")
        if run["format_version"] > CHECKPOINT_VERSION:
            raise MinbertError(f"The checkpoint in {self.path} is from a newer minbert. Upgrade minbert.")
        implied = {f"train.{key}": value for key, value in implied_by(run["format_version"]).items()}
        return run | {"settings": implied | run["settings"]}

    def _remove_checkpoint(self) -> None:
        atomic.remove_litter(self.checkpoint)
        ours = [path for path in self.checkpoint.iterdir() if _OUR_FILE.fullmatch(path.name)]
        for path in sorted(ours, key=lambda path: path.name == _RUN_FILE):  # it shows whose the others are
            path.unlink()
        with suppress(OSError):  # someone has put a file of their own there
            self.checkpoint.rmdir()

    def _refuse_strangers(self) -> None:
        if self.path.is_file():
            raise MinbertError(f"{self.path} is a file. Give --out a folder.")
        if self._has_state:  # `claim` goes on only if the record beside it is minbert's
            return
        at_risk = model_files(self.path)
        if self._saved_run():  # a run that died before its first checkpoint
            at_risk = [path for path in at_risk if path.name not in (CONFIG_FILE, METRICS_FILE)]
            if (self.path / ROWS_FILE).exists():  # heads alone make none, and this one was being saved
                return
        else:
            ours = filter(lambda path: _OUR_FILE.fullmatch(path.name), self.checkpoint.glob("*"))
            at_risk += [path for path in ours if path.name != _LOCK_FILE or path.stat().st_size]
        if present := [path for path in at_risk if path.exists()]:
            raise MinbertError(f"Training would overwrite {present[0]}. Choose another --out.")

    def _refuse_changes(self, saved: dict[str, Any], config: Config, ignoring: tuple[str, ...] = ()) -> None:
        if changes := changed_settings(saved, config, ignoring):
            raise MinbertError(
                f"Cannot resume {self.path}, since the config has changed: {'; '.join(changes[:5])}. "
                "Change it back, or start again with another --out."
            )


class OnDisk(Callbacks):
    """Checkpoints and `metrics.jsonl` in a run's folder. Ctrl-C and SIGTERM save before they stop the run."""

    def __init__(self, folder: Path, plan: Plan, processes: Processes, *, resumes: bool) -> None:
        super().__init__(processes)
        self.folder, self.tensorboard, self.resumes = folder, plan.settings.tensorboard, resumes
        self._signals = HeldSignals()

    def signal(self) -> int:
        return self._signals.received

    def best_model(self, learner: Learner) -> BestModel:
        return Checkpoints(self.folder, learner)

    @contextmanager
    def during_loop(self, step: int, recorded: int) -> Iterator[None]:
        def open_journal() -> None:
            self._journal = Journal(self.folder, size=recorded, step=step, tensorboard=self.tensorboard)
            stack.callback(self._journal.close)

        with ExitStack() as stack, self._signals:
            self.processes.from_leader(open_journal)
            yield

    def record(self, steps: list[Record], *, durably: bool = False) -> int:
        return self.processes.from_leader(lambda: self._journal.write(steps, durably=durably))

    def steps(self) -> list[Record]:
        return read_steps(self.folder) if self.processes.leads else []
