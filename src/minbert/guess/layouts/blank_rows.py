"""What the reader will make of a multilabel task's blank rows, so that `init` can say so or ask."""

import numpy as np

from minbert.data.label_cells import LabelCells
from minbert.data.layouts.coded import CodedRows
from minbert.errors import MinbertError
from minbert.guess.kinds import Target
from minbert.guess.remarks import Remarks
from minbert.guess.splits import TaskFile
from minbert.tasks.label_sets import read_label_sets


def explain_blank_rows(file: TaskFile, target: Target, remarks: Remarks) -> None:
    sample = file.sample
    if target.kind != "multilabel" or not sample.is_whole or not {"ticks", "names"}.issuperset(target.layout):
        return
    texts, labels = ([c for ref in refs for c in sample.find_all(ref)] for refs in (file.text, file.label))

    def note(row: int, code: str, message: str) -> None:
        said = f"{sample.place(row)}: {message}"
        if code == "unclear_blanks":
            remarks.doubt(f'{said} If they were coded, set coded = "all". If not, set coded = "labelled".')
        elif code == "no_class":
            remarks.choice(f'{said} If nobody has coded them, set coded = "labelled".')

    has_text = np.array(list(map(any, zip(*(column.cells for column in texts), strict=True))), bool)
    used = {column.position - 1 for column in (*texts, *labels)}
    coded = CodedRows(sample.table, sample.lines, has_text, used, None, note)
    columns = {str(column): list[object](column.cells) for column in labels}
    try:
        sets = read_label_sets(
            LabelCells(columns, sample.place, (), note, target.layout, coded), target.separator
        )
    except MinbertError as error:
        remarks.choice(str(error))
        return
    if left := sum(labels is None for labels in sets):
        remarks.guess(f"{sample}: {len(sets) - left:,} rows are coded, and the other {left:,} are left out.")
