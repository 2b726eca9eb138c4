"""Which columns of a worksheet hold people's labels, whatever has been added, moved or renamed since."""

import re
from collections.abc import Iterable, Sequence

from minbert.errors import MinbertError, quoted
from minbert.tables import Table, cell_text
from minbert.tables.cells import is_blank
from minbert.tables.table import name_key
from minbert.tasks.classes import label_key
from minbert.worksheet.cells import LabelColumns, is_mark
from minbert.worksheet.columns import Names, columns_between, is_label_column, place_of
from minbert.worksheet.entries import Wanted
from minbert.worksheet.stamp import Layout, Sheet, names_digest


def find_label_columns(
    table: Table, wanted: Wanted, layout: Layout, sheet: Sheet | None = None
) -> list[LabelColumns]:
    """In groups that each hold a label. With one label a row, the table's own column is a second group."""
    names = Names.of(wanted.task)
    places = list(wanted.named) or known_places(table, wanted, layout)
    between = [place for place in columns_between(table, wanted.task) if place not in wanted.texts]
    if sheet and not wanted.named and names_digest(table.columns[p] for p in between) == sheet.columns:
        places = sorted({*places, *between})
    none = None if layout is Layout.ONE else place_of(table, names.none)
    if sheet and not wanted.named:
        _require_all(table, wanted, sheet, places, none)
    classes = {label_key(cell_text(name)) for name in wanted.classes}
    if layout is not Layout.ONE:
        places += _added(table, wanted, layout, [place for place in between if place not in places], classes)
    if not places:
        raise MinbertError(f'{table.name} has lost its column "{names.label}". Name it with --label.')
    added = [place for place in places if is_label_column(wanted.task, table.columns[place])]
    native = [place for place in places if place not in added]
    alone = native[0] if len(native) == 1 and layout is not Layout.TICKS and not wanted.named else None
    if layout is not Layout.ONE:
        return [LabelColumns(table, layout, places, classes, none, alone, wanted.separator)]
    groups = [LabelColumns(table, layout, added), LabelColumns(table, layout, native, native=alone)]
    return [group for group in groups if group.places]


def known_places(table: Table, wanted: Wanted, layout: Layout) -> list[int]:
    """Those that are label columns by their names."""
    keys = set(map(name_key, wanted.columns))
    if layout is Layout.TICKS:
        keys |= set(map(name_key, wanted.classes))
    stems = {_stem(name) for name in wanted.columns} if layout is Layout.CODES and len(keys) > 1 else set()
    return [
        place
        for place, name in enumerate(table.columns)
        if place not in wanted.texts
        and (name_key(name) in keys or is_label_column(wanted.task, name) or _is_numbered(name, stems))
    ]


def _stem(name: str) -> str:
    return re.sub(r"\d+$", "", name_key(name))


def _is_numbered(name: str, stems: Iterable[str]) -> bool:
    """As "Code 4" is, after "Code 1" to "Code 3"."""
    return _stem(name) != name_key(name) and _stem(name) in stems


def _require_all(table: Table, wanted: Wanted, sheet: Sheet, places: Sequence[int], none: int | None) -> None:
    names = Names.of(wanted.task)
    if none is None and sheet.layout is not Layout.ONE:
        raise MinbertError(
            f'{table.name} has lost its column "{names.none}", which shows the rows that have no class. Give '
            "the column that name again, or add an empty one if no row was marked there."
        )
    found = {name_key(table.columns[place]) for place in places}
    if len(found) >= sheet.column_count:
        return
    numbered = [f"{names.label}_{n}" for n in range(1, sheet.column_count + 1)]
    usual = {Layout.ONE: [names.label], Layout.CODES: numbered, Layout.TICKS: wanted.classes}[sheet.layout]
    expected = (
        [*wanted.columns, *usual] if found & set(map(name_key, wanted.columns)) else [*usual, *wanted.columns]
    )
    missing = list(dict.fromkeys(name for name in expected if name_key(name) not in found))
    lost = sheet.column_count - len(found)
    raise MinbertError(
        f"{table.name} was written with {sheet.column_count} label column{'s' * (sheet.column_count > 1)}, "
        f"and {lost} cannot be found, such as {quoted(missing[:lost], 3)}. Give each its name again, or add "
        "an empty one for each that had no labels. Or give update each label column with --label."
    )


def _added(
    table: Table, wanted: Wanted, layout: Layout, others: Sequence[int], classes: set[str]
) -> list[int]:
    """Columns that a person put among the label columns. They may hold labels, but also remarks."""
    cells: dict[int, set[str]] = {place: set() for place in others}
    for row in table.rows() if others else ():
        for place in (place for place in others if not is_blank(row.cells[place])):
            cells[place].add(label_key(cell_text(row.cells[place])))
    fits = is_mark if layout is Layout.TICKS else classes.__contains__
    alike = [place for place in others if cells[place] and all(map(fits, cells[place]))]
    confirmed = set(map(name_key, wanted.new_classes)) if layout is Layout.TICKS else set()
    if unclear := [
        table.columns[place] for place in alike if name_key(table.columns[place]) not in confirmed
    ]:
        names = Names.of(wanted.task)
        fix = (
            "If it is a new class, add it to the codebook sheet, or give update --new-class NAME."
            if layout is Layout.TICKS
            else f'If it holds further labels, name it like "{names.label}_9".'
        )
        raise MinbertError(
            f"{table.name}: the column {quoted(unclear)} stands among the label columns and is filled like "
            f'them, but is none of them. {fix} Otherwise move it to the right of "{names.priority}".'
        )
    return alike
