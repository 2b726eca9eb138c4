"""Worksheets of minbert 1.1.0, in which TASK_label came filled with the model's guesses.

There a label is a person's if TASK_label_by says so, or if it differs from its hidden copy in TASK_suggested.
"""

from minbert.errors import MinbertError
from minbert.tables import Row, Table, cell_text
from minbert.tables.cells import excerpt
from minbert.tables.table import name_key
from minbert.tasks.classes import label_key
from minbert.worksheet.cells import LabelColumns
from minbert.worksheet.columns import place_of, release_1_names
from minbert.worksheet.entries import Entry, Wanted
from minbert.worksheet.stamp import Layout, Typed, names_digest

PERSON, MODEL = "person", "model"


def read_entries(table: Table, wanted: Wanted, layout: Layout) -> list[Entry]:
    label_name, giver_name, copy_name, _ = release_1_names(wanted.task)
    label, giver, copy = (place_of(table, name) for name in (label_name, giver_name, copy_name))
    guess = place_of(table, f"{wanted.task}_prediction")
    if label is None and len(wanted.named) == 1 and wanted.named[0] not in (giver, copy, guess):
        (label,) = wanted.named
    if label is None or giver is None or copy is None:
        lost = label_name if label is None else giver_name if giver is None else copy_name
        raise MinbertError(
            f'{table.name} has lost its column "{lost}". Without it, people\'s labels cannot be told from '
            "the model's guesses. Give the column that name again, or go back to a copy that has it."
        )
    classes = {label_key(cell_text(name)) for name in wanted.classes}

    def one_column(place: int) -> LabelColumns:
        form = Layout.ONE if layout is Layout.ONE else Layout.CODES
        return LabelColumns(table, form, [place], classes, native=place)

    labels, copies, guesses = (
        one_column(label),
        one_column(copy),
        one_column(copy if guess is None else guess),
    )
    places = [p for name in wanted.columns if (p := place_of(table, name)) not in (None, label)]
    alone = places[0] if len(places) == 1 else None
    natives = LabelColumns(table, layout, places, classes, None, alone, wanted.separator)

    def entry(row: Row) -> Entry | None:
        is_models = _giver(table, row, giver) == MODEL
        typed, written, native = labels.read(row), copies.read(row), natives.read(row)
        if is_models and names_digest(written) != names_digest(guesses.read(row)):
            raise MinbertError(
                f'{table.place(row.line)}: "{wanted.task}_prediction" differs from its hidden copy, as when '
                f'only some columns were sorted. Undo that. Labels belong in "{label_name}".'
            )
        is_confirmed = _giver(table, row, giver) == PERSON
        names, is_new, is_native = _label(typed, written, native, is_confirmed=is_confirmed)
        is_persons = is_confirmed or is_new
        texts = [row.cells[place] for place in wanted.texts]
        return (
            Entry(table, row, texts, names, is_new, is_native) if names is not None and is_persons else None
        )

    return list(filter(None, map(entry, table.rows())))


def _label(typed: Typed, written: Typed, native: Typed, *, is_confirmed: bool) -> tuple[Typed, bool, bool]:
    """The row's label, whether it is new, and whether it comes from the table's own column."""
    if typed is not None and names_digest(typed) != names_digest(written):
        return typed, True, False
    # The table's own column counts where it was changed. Where it repeats a guess, it may be a copy of it.
    if native is not None and names_digest(native) != names_digest(written):
        return native, True, True
    return typed, is_confirmed and native is None, False


def _giver(table: Table, row: Row, place: int) -> str:
    giver = name_key(row.cells[place])
    if giver not in (PERSON, MODEL, ""):
        raise MinbertError(
            f'{table.place(row.line)}: "{excerpt(row.cells[place])}" in column "{table.columns[place]}" is '
            f'neither "{PERSON}" nor "{MODEL}". Fix the cell.'
        )
    return giver
