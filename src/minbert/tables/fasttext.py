"""fastText's format: a text a line, among whose words stand labels such as `__label__billing`."""

import re
from collections.abc import Iterator
from itertools import islice

from minbert.tables import limits
from minbert.tables.header import Wanted
from minbert.tables.table import Row, Table
from minbert.tables.text import TextFile

# The comma is that of fastText's own examples: "__label__2 , a text".
_LABEL = re.compile(r"(?<!\S)__label__([^\s,;|]+)(?:\s+,(?!\S))?(?:\s+|$)")
_SAMPLE_LINES = 20


def read_fasttext(file: TextFile, wanted: Wanted) -> Table | None:
    """None for a file of another kind."""
    sample = list(islice((line for line in file.lines() if line.strip()), _SAMPLE_LINES))
    labelled = [_LABEL.search(line) is not None for line in sample]
    if not labelled or not labelled[0] or 2 * sum(labelled) <= len(sample):
        return None
    # With a tab beside the labels it is a table too, and a config may count on that table's positions.
    tabs = min(line.count("\t") for line in sample)
    if tabs and (wanted.width > 1 or all("\t" in _LABEL.sub("", line).strip() for line in sample)):
        return None
    several = any(len(_LABEL.findall(line)) > 1 for line in file.lines())

    def read(table: Table) -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            if line.strip():
                labels = _LABEL.findall(line)
                cells = [_LABEL.sub("", line).strip(), (labels if several else "".join(labels)) or None]
                limits.check_cells(cells, table.name, table.unit, number)
                yield Row(number, cells)

    return Table(file.name, ["text", "label"], read, unit="line")
