"""The updates that led to a model, as its summary has them. They relate its classes to older ones."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, TypeAdapter

from minbert.config.schema import Settings
from minbert.store.stored import WEIGHTS_FILE, checksum, read_spec, read_summary
from minbert.tasks.classes import Label
from minbert.tasks.renames import Renames


class Update(Settings):
    of: str  # the checksum of the weights that were updated
    renamed: dict[str, dict[str, Label]]  # by task
    classes: dict[str, list[Label]] = Field(default_factory=dict)  # that each task had before


class Lineage(NamedTuple):
    weights: str
    updates: list[Update]  # oldest first

    @classmethod
    def of(cls, folder: Path) -> Self:
        spec, updates = read_spec(folder), []
        with suppress(OSError, ValueError, KeyError, TypeError):  # a model does without its summary
            updates = TypeAdapter(list[Update]).validate_python(read_summary(folder)["updates"])
        weights = "" if spec.export else spec.checksums.get(WEIGHTS_FILE) or checksum(folder / WEIGHTS_FILE)
        return cls(weights, updates)

    def since(self, older: "Lineage") -> list[Update]:
        """The updates that made this model from `older`. There are none if it was not."""
        later = self.updates[len(older.updates) :]
        return later if later and later[0].of == older.weights else []


def renames_of(updates: Sequence[Update], task: str) -> list[Renames]:
    return [update.renamed.get(task, {}) for update in updates]
