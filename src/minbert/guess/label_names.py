"""Lists of names for label ids, such as `labels.txt`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from minbert.errors import MinbertError
from minbert.guess.vocabulary import NAME_LISTS, words
from minbert.tables.text import TextFile
from minbert.tasks.classes import MAX_CLASSES


@dataclass(frozen=True)
class NameList:
    path: Path
    count: int

    def covers(self, ids: Sequence[int]) -> bool:
        return bool(ids) and ids[-1] < self.count

    def matches(self, ids: Sequence[int]) -> bool:
        """A list that nobody named must fit closely, or 28 emotions would name a column of 0 and 1."""
        return self.covers(ids) and len(ids) >= 0.8 * self.count


def read_name_list(path: Path) -> NameList:
    count = len(_lines(path))
    if count < 2:
        raise MinbertError(f"{path} is not a list of label names. Write one name a line, for ids 0, 1, ...")
    return NameList(path, count)


def is_name_list(path: Path) -> bool:
    if path.suffix.lower() not in (".txt", ".names") or NAME_LISTS.isdisjoint(words(path.name)):
        return False
    try:
        names = _lines(path)
    except MinbertError:
        return False
    short = all(len(name) <= 80 and "\t" not in name for name in names)
    is_table = any(all(mark in name for name in names) for mark in ",;|")
    return 2 <= len(set(names)) == len(names) <= MAX_CLASSES and short and not is_table


def name_lists_in(folder: Path) -> list[NameList]:
    return [read_name_list(path) for path in sorted(folder.glob("*.*")) if is_name_list(path)]


def _lines(path: Path) -> list[str]:
    try:
        return list(islice(filter(None, map(str.strip, TextFile(path, path.name).lines())), MAX_CLASSES + 1))
    except OSError as error:
        raise MinbertError(f"{path} cannot be read: {error.strerror}. Check --label-names.") from error
