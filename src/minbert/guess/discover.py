"""From the paths that a user gave to tables: folders opened, workbooks' sheets listed, splits named."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from minbert.data.tables.xlsx_survey import check_unpacked_size
from minbert.errors import MinbertError
from minbert.guess.label_names import is_name_list
from minbert.guess.vocabulary import DOCUMENTS, FILLER, SPLITS, word_set, words

_TABLES = word_set(".csv .tsv .tab .psv .jsonl .ndjson .parquet .xlsx .xlsm .xls .ods")
_MAYBE_TABLES = word_set(".txt .json .dat .data")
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
            found = list(_tables_in(given))
            if not found:
                raise MinbertError(f"{given} holds no tables. Give CSV, TSV, .xlsx, Parquet or JSON Lines.")
            for path in found:
                paths.setdefault(absolute(path), False)
        elif given.is_file():
            paths[absolute(given)] = True
        elif given.exists():
            raise MinbertError(f"{given} is not a file that a config can name. Save it to a file first.")
        else:
            raise MinbertError(f"{given}: no such file. Check the path.")
    if label_names:
        paths.pop(label_names, None)
    name_lists = [path for path in paths if is_name_list(path)]
    locations = [
        replace(location, encoding=encoding)
        for path, named in paths.items()
        # A shell's `folder/*` brings these along.
        if path not in name_lists and not (len(paths) > 1 and _is_document(path))
        for location in _locations(path, sheet, named)
    ]
    if not locations:
        raise MinbertError("No table was given. Give files that have a column of texts and one of labels.")
    if sheet is not None and all(location.sheet is None for location in locations):
        raise MinbertError(f'None of the files is a workbook, so there is no sheet "{sheet}". Drop --sheet.')
    return locations, [path for path in name_lists if paths[path]]


def absolute(path: Path) -> Path:
    """A linked file keeps its own name, since that is the one that tells its split."""
    return path.parent.resolve() / path.name


def _tables_in(folder: Path) -> Iterator[Path]:
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__")))
    except OSError as error:
        raise MinbertError(f"{folder} cannot be read: {error.strerror}.") from error
    tables = [path for path in entries if path.is_file() and _is_table_name(path) and not _is_document(path)]
    yield from tables
    for path in entries:
        if path.is_dir() and not path.is_symlink() and (not tables or path.name.lower() in SPLITS):
            yield from _tables_in(path)


def _is_table_name(path: Path) -> bool:
    return path.suffix.lower() in _TABLES | _MAYBE_TABLES or path.suffix[1:].lower() in SPLITS


def _is_document(path: Path) -> bool:
    if path.suffix.lower() in (".md", ".toml", ".py", ".pdf", ".safetensors"):
        return True
    return set(words(path.stem)) - {"sample"} <= DOCUMENTS and not DOCUMENTS.isdisjoint(words(path.stem))


def _locations(path: Path, sheet: str | None, named: bool) -> list[Location]:
    sheets = _visible_sheets(path)
    if sheets and sheet is not None:
        return [Location(path, sheet, named=named)]
    if len(sheets) > 1:
        return [Location(path, title, one_of_many=True, named=named) for title in sheets]
    return [Location(path, named=named)]


def _visible_sheets(path: Path) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with path.open("rb") as stream:
            if stream.read(4) not in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                return []
            check_unpacked_size(path, path.name)
            stream.seek(0)
            with CalamineWorkbook.from_filelike(stream) as book:
                sheets = book.sheets_metadata
    except (CalamineError, OSError, zipfile.BadZipFile):
        return []  # opening it as a table says what is wrong
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets if (sheet.typ, sheet.visible) == shown]
