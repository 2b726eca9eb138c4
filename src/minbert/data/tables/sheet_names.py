"""Which sheets of a workbook a person sees."""

from pathlib import Path

from minbert.data.tables.workbook import DAMAGE, check_unpacked_size


def visible_sheets(path: Path) -> list[str]:
    """Nothing for another kind of file, or for a damaged one: opening that as a table says what is wrong."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with path.open("rb") as stream:
            if stream.read(4) not in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                return []
            check_unpacked_size(path, path.name)
            stream.seek(0)
            with CalamineWorkbook.from_filelike(stream) as book:
                sheets = book.sheets_metadata
    except (CalamineError, *DAMAGE):
        return []
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets if (sheet.typ, sheet.visible) == shown]
