"""A folder whose names are the labels: a file a class with a text a line, or a folder a class."""

import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from minbert.errors import MinbertError, quoted
from minbert.tables import limits
from minbert.tables.dialect import ONE_COLUMN, choose_dialect
from minbert.tables.header import Wanted
from minbert.tables.table import Row, Table
from minbert.tables.text import TextFile

_TEXT_SUFFIXES = ("", ".txt", ".text", ".eml")
_OTHER_FORMATS = re.compile(r"\.(csv|tsv|tab|jsonl?|ndjson|xls.?|ods|parquet|conll.?|toml|md|py|zip|gz)")
_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|dev|val|valid|validation|eval|test)(?![a-z])")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|copying|minbert)\b", re.IGNORECASE)
_OF_LABELS = re.compile(r"(?<![a-z])(labels?|targets?|y)(?![a-z])", re.IGNORECASE)
_NO_CLASS = ("unsup", "unlabeled", "unlabelled")
_SAMPLE_LINES = 50
_FILES_OF_A_DATA_SET = 6


@dataclass(frozen=True)
class _Layout:
    files: list[tuple[Path, str]]  # each with its class
    text_a_line: bool


@dataclass
class _FolderTable(Table):
    """Its rows are numbered through all files, so a place has to be looked up."""

    text_a_line: bool = True
    starts: list[tuple[int, str]] = field(default_factory=list, repr=False)  # lines before a file; its name

    def place(self, line: int) -> str:
        if not self.starts:
            return super().place(line)
        before, name = self.starts[bisect_left(self.starts, (line, "")) - 1]
        return f"{name}, line {line - before}" if self.text_a_line else name


def is_class_folder(path: str | os.PathLike[str]) -> bool:
    """Whether `open_table` reads this path as the columns "text" and "label"."""
    try:
        return Path(path).is_dir() and _layout(Path(path)) is not None
    except OSError:
        return False


def read_class_folder(folder: Path, wanted: Wanted) -> Table:
    layout = _layout(folder)
    if layout is None:
        raise MinbertError(
            f"{folder} cannot be read: it is a folder, but not of classes. Give a table's file, or a folder "
            "that has a .txt file for each class, or a folder of .txt files for each class."
        )
    name = folder.resolve().name
    table = _FolderTable(name, ["text", "label"], lambda _: read(), text_a_line=layout.text_a_line)

    def read() -> Iterator[Row]:
        before = 0
        noted = []
        for index, (path, label) in enumerate(layout.files):
            file = TextFile(path, f"{name}/{path.relative_to(folder).as_posix()}", wanted.encoding)
            noted += file.notes
            table.starts[index : index + 1] = [(before, file.name)]
            line = 0
            for line, text in enumerate(_texts(file, layout.text_a_line), 1):
                limits.check_cells([text], file.name, "line", line)
                if text or not layout.text_a_line:
                    yield Row(before + line, [text, None if label.lower() in _NO_CLASS else label])
            before += line
        if noted:
            table.note(noted[0] + (f" Files with such a note: {len(noted):,}." if len(noted) > 1 else ""))

    used = {path for path, _ in layout.files}
    parents = {path.parent for path in used}
    beside = {path for parent in {folder, *parents} for path in _entries(parent)}
    if skipped := [path.relative_to(folder).as_posix() for path in sorted(beside - used - parents)]:
        table.note(f"{name}: skipped {quoted(skipped, 3)}.")
    kind = "line as a text, and its file" if layout.text_a_line else "file as a text, and its folder"
    table.note(f"{name}: read each {kind}'s name as the label.")
    return table


def _texts(file: TextFile, text_a_line: bool) -> Iterator[str]:
    if text_a_line:
        return (line.strip() for line in file.lines())
    return iter([file.start(limits.CELL_CHARACTERS + 1).rstrip("\n")])


def _layout(folder: Path) -> _Layout | None:
    entries = _entries(folder)
    layout = _folder_a_class([path for path in entries if path.is_dir()])
    layout = layout or _file_a_class(
        [path for path in entries if path.is_file() and not _is_about_the_data(path)]
    )
    if layout is None:
        return None
    labels = {label for _, label in layout.files}
    # A folder for each data set has a few files such as train.txt, where a class has many texts.
    names = [path.name for path, _ in layout.files]
    are_data_sets = len(names) <= _FILES_OF_A_DATA_SET * len(labels) and _are_splits(names)
    return None if are_data_sets or _are_splits(labels) else layout


def _are_splits(names: Collection[str]) -> bool:
    """One alone may be a class, such as "training"."""
    return 2 * sum(_SPLIT.search(name.lower()) is not None for name in names) >= len(names)


def _folder_a_class(folders: list[Path]) -> _Layout | None:
    classes = {}
    for folder in folders:
        entries = _entries(folder)
        texts = [path for path in entries if _is_text(path) and not _is_about_the_data(path)]
        if 2 * len(texts) > len(entries):
            classes[folder.name] = texts
    if len(classes) < 2 or 2 * len(classes) <= len(folders):
        return None
    return _Layout([(path, label) for label, paths in classes.items() for path in paths], text_a_line=False)


def _file_a_class(files: list[Path]) -> _Layout | None:
    labels = {path: path.stem for path in files if _is_text(path)}
    if len(labels) < 2 and len({path.stem for path in files}) == 1:  # reviews.pos and reviews.neg
        labels = {path: path.suffix[1:] for path in files if not _OTHER_FORMATS.fullmatch(path.suffix)}
    if len(labels) < 2 or 2 * len(labels) <= len(files) or not any(map(_is_list_of_texts, labels)):
        return None
    if sum(_OF_LABELS.search(name) is not None for name in labels.values()) == 1 == len(labels) - 1:
        return None  # texts.txt and labels.txt
    return _Layout(list(labels.items()), text_a_line=True)


def _is_list_of_texts(path: Path) -> bool:
    try:
        sample = list(islice(TextFile(path, path.name).lines(), _SAMPLE_LINES))
    except MinbertError:  # not text
        return False
    if len(sample) < 2 or "__label__" in sample[0] or "\0" in sample[0]:
        return False
    return choose_dialect(sample, Wanted()).separator == ONE_COLUMN


def _is_text(path: Path) -> bool:
    return (path.suffix.lower() in _TEXT_SUFFIXES or path.suffix[1:].isdigit()) and path.is_file()


def _is_about_the_data(path: Path) -> bool:
    return _ABOUT_THE_DATA.match(path.name) is not None


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
