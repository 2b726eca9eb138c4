"""From what the user typed to a checked config."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minbert.config import Config
from minbert.config.files import Draft, read_draft
from minbert.data.fetch import DATASETS
from minbert.errors import MinbertError, quoted
from minbert.runtime.cache import cache_folder
from minbert.runtime.home import expanded

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]


def load_config(
    source: ConfigSource, data: str | os.PathLike[str] | None = None, changes: Mapping[str, Any] | None = None
) -> Config:
    draft = read_draft(source).updated(changes or {})
    return draft.validate(data_folder(draft, data))


def data_folder(draft: Draft, data: str | os.PathLike[str] | None) -> Path | None:
    """`--data`, or the downloaded copy of the config's `dataset`. None: beside the config."""
    name = draft.tree.get("dataset")
    if name is not None and (not isinstance(name, str) or name not in DATASETS):
        raise MinbertError(f'{draft.name}: there is no dataset "{name}". Choose one of {quoted(DATASETS)}.')
    if name is not None:
        return dataset_folder(name, data)
    return None if data is None else _existing(data)


def dataset_folder(name: str, data: str | os.PathLike[str] | None) -> Path:
    if data is not None:
        folder = _existing(data)
        return folder / name if (folder / name).is_dir() else folder
    if not (cache_folder() / name).is_dir():
        raise MinbertError(
            f"This needs the {name} files. Give their folder with --data, or download them with: "
            f"minbert data fetch {name}"
        )
    return cache_folder() / name


def _existing(data: str | os.PathLike[str]) -> Path:
    if not (folder := Path(expanded(data))).is_dir():
        raise MinbertError(f"--data names {folder}, which is not a folder.")
    return folder
