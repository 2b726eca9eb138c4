"""A codebook: a table of classes, each with optional descriptions and an optional parent."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from minbert.data.codebook_table import codebook_columns, open_codebook
from minbert.errors import MinbertError, quoted
from minbert.tables import Table, cell_text
from minbert.tables.cells import excerpt
from minbert.tables.table import name_key

COLUMNS = ("class", "description", "parent")
PATH_SEPARATOR = " > "

# A class with its ancestors, the outermost first.
ClassPath = tuple[str, ...]


def class_path(label: str) -> ClassPath:
    """Split `Parent > Child`. The `>` of "Waited > 2 hours" or "->" belongs to the name."""
    parts = [" ".join(part.split()) for part in re.split(r"(?<![-=<>])>(?![=>]|\s*[$€£]?\d)", label)]
    return tuple(parts) if all(parts) else (" ".join(label.split()),)


def _path_key(path: ClassPath) -> ClassPath:
    return tuple(map(name_key, path))


@dataclass(frozen=True)
class Codebook:
    """Classes go by their short names. Those that share one under different parents go by their paths."""

    classes: list[str]  # in the table's order, with a parent before its first child
    descriptions: dict[str, list[str]]  # of the classes that have any
    parents: dict[str, str]  # of the classes that have one

    def path(self, name: str) -> ClassPath:
        above = self.path(self.parents[name]) if name in self.parents else ()
        return (*above, class_path(name)[-1])

    def find(self, label: str) -> str | None:
        """The class that a label names, as `Child` or `Parent > Child` in any letter case."""
        return self._by_path.get(_path_key(class_path(label)))

    @cached_property
    def _by_path(self) -> dict[ClassPath, str]:
        paths = {name: _path_key(self.path(name)) for name in self.classes}
        endings = [(path[start:], name) for name, path in paths.items() for start in range(len(path))]
        uses = Counter(ending for ending, _ in endings)
        unambiguous = {ending: name for ending, name in endings if uses[ending] == 1}
        return unambiguous | {path: name for name, path in paths.items()}


def read_codebook(source: object) -> Codebook:
    """Read a file, a data frame or a list of dicts. Rows of one class are merged."""
    return codebook_of(source, ())


def codebook_of(source: object | None, labels: Iterable[str]) -> Codebook:
    """The classes of any codebook, and then those of `labels` that it lacks, such as `Parent > Child`."""
    name, rows = "The labels", list[tuple[ClassPath, str]]()
    if source is not None:
        table = open_codebook(source)
        name, rows = table.name, list(_rows(table))
        if not rows:
            raise MinbertError(f'{name} has no class. Write their names in the column "class".')
    book = _codebook(rows, name)
    further = [(class_path(label), "") for label in dict.fromkeys(labels) if book.find(label) is None]
    return _codebook(rows + further, name) if further else book


def _codebook(rows: Sequence[tuple[ClassPath, str]], source: str) -> Codebook:
    stated = [path[:end] for path, _ in rows for end in range(2, len(path) + 1)]
    parents_named: dict[str, dict[str, str]] = {}
    for *_, parent, child in stated:
        parents_named.setdefault(name_key(child), {}).setdefault(name_key(parent), parent)

    spelled: dict[ClassPath, str] = {}
    described: dict[ClassPath, list[str]] = {}
    for path, description in rows:
        path = _with_ancestors(path, parents_named, source)
        key = _path_key(path)
        for end, name in enumerate(path, 1):
            spelled.setdefault(key[:end], name)
        if description and description not in described.get(key, ()):
            described.setdefault(key, []).append(description)

    uses = Counter(key[-1] for key in spelled)
    names: dict[ClassPath, str] = {}
    for key, name in spelled.items():
        names[key] = PATH_SEPARATOR.join([names[key[:-1]], name]) if key[:-1] and uses[key[-1]] > 1 else name
    return Codebook(
        classes=list(names.values()),
        descriptions={names[key]: texts for key, texts in described.items()},
        parents={name: names[key[:-1]] for key, name in names.items() if key[:-1]},
    )


def _rows(table: Table) -> Iterator[tuple[ClassPath, str]]:
    if not (columns := codebook_columns(table)):
        raise MinbertError(
            f'{table.name}: expected a column named "class", but found '
            f"{quoted(map(excerpt, table.columns))}. Give that name to the column of the classes' names."
        )
    places, examples = (columns.name, columns.description, columns.parent), columns.examples
    first_parents: dict[str, str] = {}
    heading = ""
    for line, cells in table.rows():
        name, description, parent = ("" if at is None else cell_text(cells[at]).strip() for at in places)
        if columns.is_outline:
            heading = parent or heading
            name, parent = (name, heading) if name else (parent, "")
        if not name:
            if description or parent:
                raise MinbertError(f"{table.place(line)}: the class has no name. Name it, or delete the row.")
            continue
        if (
            examples and not columns.is_outline
        ):  # among discovered themes, giving two the same name is how they are merged
            parent = first_parents.setdefault(name_key(name), parent)
        path, above = class_path(name), class_path(parent) if parent else ()
        is_repeated = bool(above) and name_key(above[-1]) == name_key(path[0])
        for text in (description, *(cell_text(cells[i]).strip() for i in examples)):
            yield (above[:-1] if is_repeated else above) + path, text


def _with_ancestors(path: ClassPath, parents_named: dict[str, dict[str, str]], source: str) -> ClassPath:
    """Complete a path from the parents that other rows give."""
    while len(parents := parents_named.get(name_key(path[0]), {})) == 1:
        ((key, parent),) = parents.items()
        if key in _path_key(path):
            circle = PATH_SEPARATOR.join((parent, *path))
            raise MinbertError(f'{source}: "{circle}" makes a class its own parent. Clear one parent.')
        path = (parent, *path)
    return path
