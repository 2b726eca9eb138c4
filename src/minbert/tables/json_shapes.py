"""Where the rows are in a whole JSON document. Whatever is assumed is said in a note."""

from collections.abc import Iterator
from typing import Any

from minbert.errors import MinbertError, quoted
from minbert.tables import limits
from minbert.tables.cells import cell_text
from minbert.tables.grid import grid_table, head_of
from minbert.tables.header import Wanted, is_usual_name
from minbert.tables.labelling_tools import records_table
from minbert.tables.table import Row, Table, name_key

# As in chatbots' files: {"tag": "greeting", "patterns": ["Hi", "Hello"]}
_CLASS_KEYS = ("tag", "intent", "label", "name", "class", "category")
_EXAMPLE_KEYS = ("patterns", "examples", "utterances", "phrases", "samples", "texts", "text")


def document_table(name: str, document: Any, wanted: Wanted) -> Table:
    if isinstance(document, list):
        return _list_table(name, document, wanted)
    if isinstance(document.get("text"), str):  # JSON Lines of one row
        return _records(name, [document])
    if _is_list_of(document.get("columns"), str) and _is_list_of(document.get("data"), list):  # from pandas
        return _grid(name, [document["columns"], *document["data"]], Wanted(header=True), first=0)
    values = list(document.values())
    if _is_list_of(values, dict) and all(key.isdigit() for value in values for key in value):  # from pandas
        rows = dict.fromkeys(key for value in values for key in value)
        return _records(name, [{key: cells.get(row) for key, cells in document.items()} for row in rows])
    if len(values) > 1 and _is_list_of(values, dict) and all(map(_has_a_text, values)):
        return _records(name, [{"key": key} | record for key, record in document.items()])
    lists = dict(_row_lists(document))
    outer_names = _named(document, wanted)
    if lists and (not outer_names or any(_named(rows[0], wanted) > outer_names for rows in lists.values())):
        key = _choose(name, lists, wanted)
        table = _list_table(name, lists[key], wanted)
        table.sheet = key
        table.note(f'{name}: read the rows under "{key}".')
        return table
    if _is_list_of(values, list):
        return _lists_table(name, document, wanted)
    # What is left is one record, unless it only wraps the data, with a version or a title beside it.
    wrapped = {key: value for key, value in document.items() if isinstance(value, dict | list)}
    plain = {key: value for key, value in document.items() if key not in wrapped}
    if not wrapped or _named(plain, wanted) or (not plain and len(wrapped) > 1):
        return _records(name, [document])
    first, *others = wrapped.values()
    table = document_table(name, first if isinstance(first, dict) and not others else wrapped, wanted)
    if plain:
        table.note(f"{name}: skipped {quoted(plain, 3)} beside the data.")
    return table


def _has_a_text(record: dict[str, Any]) -> bool:
    return any(isinstance(value, str) for value in record.values())


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _named(record: Any, wanted: Wanted) -> int:
    """How many of the wanted columns a record has."""
    outermost = Wanted([str(name).split(".")[0] for name in wanted.names])
    return max(wanted.names_in(Row(0, list(record))), outermost.names_in(Row(0, list(record))))


def _row_lists(document: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    if _is_list_of(list(document.values()), list) and any(map(_is_text_column, document.items())):
        return  # lists beside a column of texts are columns too
    for key, value in document.items():
        if isinstance(value, dict) and not key.isdigit():
            yield from _row_lists(value, f"{path}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict | list):
            yield path + key, value


def _is_text_column(item: tuple[str, Any]) -> bool:
    return name_key(item[0]).startswith(("text", "sentence")) and _is_list_of(item[1], str)


def _choose(name: str, lists: dict[str, list[Any]], wanted: Wanted) -> str:
    if wanted.sheet is not None:
        if wanted.sheet not in lists:
            raise MinbertError(
                f'{name}: expected rows under "{wanted.sheet}", but found {quoted(lists)}. Use one of these.'
            )
        return wanted.sheet
    most = max(_named(rows[0], wanted) for rows in lists.values())
    found = [key for key, rows in lists.items() if _named(rows[0], wanted) == most]
    if len(found) > 1:
        raise MinbertError(
            f"{name} has several lists of rows that could be meant: {quoted(found)}. "
            f'Choose one, as in sheet = "{found[0]}".'
        )
    return found[0]


def _list_table(name: str, items: list[Any], wanted: Wanted) -> Table:
    if _is_list_of(items, list):
        return _grid(name, items, wanted)
    if _is_list_of(items, str):
        return _records(name, [{"text": text} for text in items])
    key = _examples_key(items)
    if key is None:
        return _records(name, items)
    table = _records(name, [item | {key: text} for item in items for text in item[key]])
    table.note(f'{name}: read each text under "{key}" as a row.')
    return table


def _examples_key(items: list[Any]) -> str | None:
    """The key of the texts, if each record is a class with its examples."""
    if len(items) < 2 or not _is_list_of(items, dict):
        return None
    for key in _EXAMPLE_KEYS:
        if all(item.get(key) == [] or _is_list_of(item.get(key), str) for item in items):
            classes = ({cell_text(item.get(class_key)) for item in items} for class_key in _CLASS_KEYS)
            return key if any(len(names) == len(items) for names in classes) else None
    return None


def _lists_table(name: str, lists: dict[str, list[Any]], wanted: Wanted) -> Table:
    """Each list is a column, or else the texts of the class that its key names."""
    texts = all(isinstance(item, str) for items in lists.values() for item in items)
    even = len({len(items) for items in lists.values()}) == 1
    named = _named(lists, wanted) > 0 or all(map(is_usual_name, lists)) or len(lists) == 1
    if texts and not (even and (named or any(2 * len(set(items)) <= len(items) for items in lists.values()))):
        table = _records(name, [{"text": text, "label": key} for key in lists for text in lists[key]])
        table.note(f"{name}: read each list as the texts of a class: {quoted(lists, 3)}.")
        return table
    if not even:
        raise MinbertError(
            f"{name}: the lists {quoted(lists)} differ in length, so they are not the columns of a table. "
            'Give one list of objects such as {"text": "...", "label": "..."}.'
        )
    return _records(name, [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)])


def _records(name: str, records: list[Any]) -> Table:
    return records_table(name, "row", lambda: enumerate(records, 1))


def _grid(name: str, lists: list[list[Any]], wanted: Wanted, first: int = 1) -> Table:
    rows = [Row(line, cells) for line, cells in enumerate(lists, first)]
    for line, cells in rows:
        limits.check_cells(cells, name, "row", line)
    return grid_table(name, "row", head_of(rows), wanted, lambda line, _: rows[line - first :])
