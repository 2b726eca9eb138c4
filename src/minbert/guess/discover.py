"""From the paths that a user gave to tables: folders opened, workbooks' sheets listed, splits named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from minbert.errors import MinbertError, no_such_file
from minbert.guess.label_names import is_name_list
from minbert.guess.vocabulary import DOCUMENTS, FILLER, SPLITS, word_set, words
from minbert.tables import is_class_folder
from minbert.tables.workbook import visible_sheets

_TABLES = word_set(".csv .tsv .tab .psv .jsonl .ndjson .conll .iob .bio .parquet .xlsx .xlsm .xls .ods")
_MAYBE_TABLES = word_set(".txt .json .yml .yaml .dat .data .annotated") | {f".{split}" for split in SPLITS}
_SHARD = re.compile(r"\d+-of-\d+")


@dataclass(frozen=True)
class Location:
    path: Path
    sheet: str | None = None
    one_of_many: bool = False  # a sheet that nobody chose
    named: bool = True  # given by the user, not met in a folder
    encoding: str | None = None  # only where the user gave one
    frame: object = field(default=None, compare=False)  # rows from Python, in place of a file

    def __str__(self) -> str:
        name = self.path.name
        if not self._subject(self.path.stem) or self._split_folder:
            name = f"{self.path.parent.name}/{name}"  # every data set has a train.csv
        return f'{name} (sheet "{self.sheet}")' if self.one_of_many else name

    @property
    def must_be_table(self) -> bool:
        return not self.one_of_many and (self.named or self.path.suffix.lower() in _TABLES)

    @cached_property
    def split(self) -> str | None:
        """The most specific name decides: the sheet's, then the file's, then its folder's."""
        for name in (self.sheet if self.one_of_many else "", self.path.stem, self.path.suffix):
            found = [SPLITS[word] for word in words(name or "") if word in SPLITS]
            if found:
                return "train" if "train" in found else found[-1]
        return self._split_folder

    @cached_property
    def subject(self) -> tuple[str, ...]:
        """The name less its split: what a data set's files have in common."""
        return self._subject(f"{self.path.stem} {self.sheet if self.one_of_many else ''}")

    @property
    def class_name(self) -> str:
        """For a table that holds the texts of one class."""
        return self.sheet or self.path.stem

    @property
    def folder(self) -> Path:
        return self.path.parent.parent if self._split_folder else self.path.parent

    @property
    def _split_folder(self) -> str | None:
        return SPLITS.get(self.path.parent.name.lower())

    @staticmethod
    def _subject(name: str) -> tuple[str, ...]:
        return tuple(word for word in words(_SHARD.sub("", name)) if word not in SPLITS.keys() | FILLER)


def discover(
    files: Sequence[Path], sheet: str | None, encoding: str | None, label_names: Path | None
) -> tuple[list[Location], list[Path]]:
    """The tables, and the lists of label names that were given among them."""
    paths: dict[Path, bool] = {}
    for given in files:
        if given.is_dir():
            found = _tables_in(given.resolve())
            if not found:
                raise MinbertError(f"{given} holds no tables to read. Give CSV, .xlsx, Parquet or JSON.")
            paths |= {path: False for path in found if path not in paths}
        elif given.is_file():
            paths[absolute(given)] = True
        elif given.exists():
            raise MinbertError(f"{given} is not a file that a config can name. Save it to a file first.")
        else:
            raise no_such_file(given)
    name_lists = [path for path in paths if is_name_list(path) and path != label_names]
    documents = [path for path in paths if _is_document(path) and len(paths) > 1]  # from a shell's `folder/*`
    tables = [path for path in paths if path not in (label_names, *name_lists, *documents)]
    if _are_all_classes_of_a_folder(tables):
        tables = [tables[0].parent]
    wholes = [Location(path, named=paths.get(path, True), encoding=encoding) for path in tables]
    locations = [location for whole in wholes for location in _locations(whole, sheet)]
    if not locations:
        raise MinbertError("No table was given. Give files that have a column of texts and one of labels.")
    if sheet is not None and all(location.sheet is None for location in locations):
        raise MinbertError(f'None of the files is a workbook, so there is no sheet "{sheet}". Drop --sheet.')
    return locations, [path for path in name_lists if paths[path]]


def absolute(path: Path) -> Path:
    """A linked file keeps its own name, since that is the one that tells its split."""
    return path.parent.resolve() / path.name


def _are_all_classes_of_a_folder(files: list[Path]) -> bool:
    if len(files) < 2:
        return False
    folder = files[0].parent
    return set(files) == set(_entries(folder)) and is_class_folder(folder)


def _tables_in(folder: Path) -> list[Path]:
    if is_class_folder(folder):
        return [folder]
    entries = _entries(folder)
    files = [path for path in entries if path.is_file() and path.suffix.lower() in _TABLES | _MAYBE_TABLES]
    folders = [path for path in entries if path.is_dir() and not path.is_symlink()]
    searched = [path for path in folders if path.name.lower() in SPLITS or not files]
    return files + [table for path in searched for table in _tables_in(path)]


def _entries(folder: Path) -> list[Path]:
    shown = [path for path in sorted(folder.glob("*")) if not path.name.startswith((".", "~$", "__"))]
    return [path for path in shown if path.is_dir() or not _is_document(path)]


def _is_document(path: Path) -> bool:
    if path.suffix.lower() in (".md", ".toml", ".py", ".pdf", ".safetensors"):
        return True
    return set(words(path.stem)) - {"sample"} <= DOCUMENTS and not DOCUMENTS.isdisjoint(words(path.stem))


def _locations(whole: Location, sheet: str | None) -> list[Location]:
    sheets = visible_sheets(whole.path)
    if sheet is not None and (sheets or whole.path.suffix.lower() == ".json"):  # there, a sheet is a key
        return [replace(whole, sheet=sheet)]
    return [replace(whole, sheet=name, one_of_many=True) for name in sheets] if len(sheets) > 1 else [whole]
