"""How a worksheet looks as a workbook: its widths, drop-downs, colours and hints."""

from collections.abc import Sequence
from typing import NamedTuple

from minbert.tables.layout import Choices, ColumnLook, Highlight
from minbert.tables.xlsx_comfort import column_letter
from minbert.worksheet.cells import MARK
from minbert.worksheet.columns import Names
from minbert.worksheet.stamp import Layout

TEXT_WIDTH, GUESS_WIDTH, LABEL_WIDTH = 56, 26, 24  # characters
ROOM_IN_THE_CODEBOOK = 20  # rows that the drop-downs also list, for classes that people add
_GREEN, _YELLOW = {"bg_color": "#CDEBD0"}, {"bg_color": "#FFF6BF"}
_OVERRULED = {"font_color": "#8A8F98", "font_strikeout": True}
_NEW_CLASS = "This is not one of the classes. Keep it only if you mean a new one."


class Block(NamedTuple):
    """One task's columns."""

    task: str
    layout: Layout
    labels: Sequence[str]
    codebook: str | None  # the name of its sheet
    class_count: int


def looks(block: Block, columns: Sequence[str]) -> dict[int, ColumnLook]:
    names, is_ticks = Names.of(block.task), block.layout is Layout.TICKS
    classes = f"='{block.codebook}'!$A$2:$A${block.class_count + 1 + ROOM_IN_THE_CODEBOOK}"
    mark = ColumnLook(is_for_typing=True, is_narrow=True)
    how = "Give all of the row's classes." if block.layout is not Layout.ONE else "Give the right label."
    label = ColumnLook(
        LABEL_WIDTH,
        wraps=True,
        is_for_typing=True,
        choices=Choices(classes, _NEW_CLASS) if block.codebook else None,
        hint=f"{how} What stands here counts, and the guess is then ignored.",
    )
    by_name = dict.fromkeys(block.labels, mark if is_ticks else label) | {
        names.prediction: ColumnLook(GUESS_WIDTH, wraps=True, hint="The model's guess. Leave it as it is."),
        names.ok: mark._replace(hint=f"Type {MARK} if the guess is right, or to confirm an earlier label."),
        names.none: mark._replace(hint=f"Type {MARK} if you have checked the row and it has no class."),
        names.priority: ColumnLook(is_narrow=True, hint="Work down from 1, and skip no row."),
        names.question: ColumnLook(GUESS_WIDTH, wraps=True),
        names.stamp: ColumnLook(
            12, is_faint=True, hint="Leave this column in place, and sort it with the rest."
        ),
    }
    return {place: by_name[name] for place, name in enumerate(columns) if name in by_name}


def highlights(block: Block, columns: Sequence[str]) -> list[Highlight]:
    """Whatever will be learned is green. Among ticks, the guessed ones are yellow."""
    names = Names.of(block.task)
    guess, ok = columns.index(names.prediction), columns.index(names.ok)
    first, last = ok + 1, columns.index(names.priority) - 1
    guessed, marked = f"${column_letter(guess)}2", f'${column_letter(ok)}2<>""'
    has_label = f"COUNTA(${column_letter(first)}2:${column_letter(last)}2)>0"
    cell = column_letter(ok)
    rules = [
        Highlight(guess, guess, has_label, _OVERRULED),
        Highlight(guess, guess, marked, _GREEN),
        Highlight(ok, last, f'AND({cell}2<>"",{cell}2&""<>"0")', _GREEN),
    ]
    if block.layout is Layout.TICKS:
        is_guessed = f'ISNUMBER(FIND("; "&{cell}$1&"; ","; "&{guessed}&"; "))'
        rules.append(Highlight(ok, last, is_guessed, _YELLOW))
    return rules
