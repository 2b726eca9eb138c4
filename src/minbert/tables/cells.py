"""What a cell holds, as text and as JSON."""

import datetime
import json
import math
from decimal import Decimal
from typing import TypeAlias

# A str from a text file, exactly as typed; a native value from any other source.
Cell: TypeAlias = object


def cell_text(cell: Cell) -> str:
    """The text of any cell. "null" and "NA" are words, not missing values."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, list | tuple | dict):
        return json.dumps(json_value(cell), ensure_ascii=False)
    if isinstance(cell, bytes):  # older Parquet writers store text so
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)


def is_missing(cell: Cell) -> bool:
    """None, NaN, NaT or pandas' NA."""
    if cell is None or type(cell).__name__ == "NAType":
        return True
    # The others differ from themselves. Arrays cannot be asked that.
    scalar = isinstance(cell, float | Decimal | datetime.datetime) or getattr(cell, "shape", None) == ()
    return scalar and bool(cell != cell)


def is_blank(cell: Cell) -> bool:
    return not cell_text(cell).strip()


def json_value(cell: Cell) -> object:
    """The nearest value that strict JSON can hold: it has no NaN, infinity or dates."""
    if cell is None or isinstance(cell, str | int):
        return cell
    if is_missing(cell):
        return None
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else cell_text(cell)
    if isinstance(cell, list | tuple):
        return [json_value(item) for item in cell]
    if isinstance(cell, dict):
        return {cell_text(key): json_value(item) for key, item in cell.items()}
    return cell_text(cell)


def native(cell: Cell) -> Cell:
    """NumPy's scalars and arrays as Python's own, and every kind of missing value as None."""
    if type(cell) is str:
        return cell
    if is_missing(cell):
        return None
    return cell.tolist() if hasattr(cell, "tolist") else cell


def excerpt(cell: Cell, length: int = 40) -> str:
    """A cell on one short line, for a message."""
    text = " ".join(cell_text(cell)[: 10 * length].split())
    return text if len(text) <= length else text[: length - 1] + "…"
