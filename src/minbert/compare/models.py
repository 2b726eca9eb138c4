"""`compare` of models: which tasks they share, on which rows, and which of their classes are the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.compare.candidates import Candidate, column_of
from minbert.compare.comparison import Comparison
from minbert.compare.sides import GIVE_ROWS, Setup, Side, compare_sides
from minbert.config.schema import Column
from minbert.data.examples import Examples
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.store.lineage import Lineage, renames_of
from minbert.store.model import ModelSpec
from minbert.tasks.classes import Label, label_key
from minbert.tasks.renames import by_task, classes_in, in_own_words, names_in, renamed, with_names


def compare_models(
    models: Sequence[tuple[str, Path]],
    rows_of: ModelRows,
    files: Mapping[str, object],
    most_rows: int | None = None,
    device: str = "auto",
    encoding: str | None = None,
    *,
    columns: Sequence[Column] = (),
    renames: Mapping[Any, Label] | None = None,
) -> Comparison:
    """Each named folder against the first, on `files` or else the rows that `rows_of` was scored on.

    Where one model is an update of another, its own rows are taken, since they have the corrected labels.
    """
    lineages = [Lineage.of(folder) for _, folder in models]
    newest = max(lineages, key=lambda lineage: max(len(lineage.since(other)) for other in lineages))
    candidates = [
        Candidate(folder, newest.since(lineage))
        for (_, folder), lineage in zip(models, lineages, strict=True)
    ]
    candidates = [
        replace(model, source=next((x for x in candidates if model.known.was_exported_from(x.known)), None))
        for model in candidates
    ]
    if ancestors := [model for model in candidates if model.later]:
        rows_of = candidates[lineages.index(newest)].known
    shared, notes = _shared_tasks([model.known.spec for model in candidates], files, len(columns))
    rows = rows_of.dev_or_given(files, GIVE_ROWS, shared, encoding)
    if not rows:
        raise MinbertError(f"The first model had no labelled rows to be scored on. {GIVE_ROWS}")
    rows = {name: _in_terms_of(rows_of.spec, newest, name, rows[name]) for name in rows}
    chosen = {name: _labelled_since(ancestors, name, rows[name]) for name in rows if name not in files}
    names = {
        name: [
            *names_in(rows_of.spec.kinds[name], examples.labels),
            *(x for c in candidates for x in c.classes(name)),
        ]
        for name, examples in rows.items()
    }
    for name in rows if renames else ():
        outside = (x for column in columns for x in column_of(rows[name], column, rows_of.spec.tasks[name]))
        names[name] += names_in(rows_of.spec.kinds[name], outside)
    sides = [Side(name, [[model]]) for (name, _), model in zip(models, candidates, strict=True)]
    setup = Setup("models", sides, rows, notes, columns, by_task(renames or {}, names), chosen)
    return compare_sides(setup, most_rows, device)


def _shared_tasks(
    specs: Sequence[ModelSpec], files: Mapping[str, object], columns: int
) -> tuple[list[str], list[str]]:
    """The tasks to compare, and a note on any others."""
    for spec in specs:
        for name in files:
            spec.task(name)
    names = list(dict.fromkeys(name for spec in specs for name in spec.tasks))
    shared = [name for name in names if all(_alike(specs[0], spec, name) for spec in specs)]
    if not shared or set(files) - set(shared):
        raise MinbertError(
            "To be compared, a task needs the same name, kind and number of texts in every model. That "
            f"fails for {quoted([name for name in files or names if name not in shared])}."
        )
    if columns:
        if len(files or shared) > 1:
            raise MinbertError("--predictions are for one task. Name it and its table with --dev TASK=FILE.")
        return list(files or shared), []
    left_out = [name for name in names if name not in shared]
    note = f"Left out, since the models do not all have them alike: {quoted(left_out)}."
    return shared, [note] if left_out else []


def _alike(one: ModelSpec, other: ModelSpec, name: str) -> bool:
    forms = [(task.labels.kind, len(task.text)) for spec in (one, other) if (task := spec.tasks.get(name))]
    return len(forms) == 2 and forms[0] == forms[1]


def _in_terms_of(spec: ModelSpec, lineage: Lineage, name: str, rows: Examples) -> Examples:
    """A table may give classes by their positions, or by names that an update has done away with."""
    kind, renames = spec.kinds[name], renames_of(lineage.updates, name)
    known = set(map(label_key, classes_in(kind)))

    def current(old: Label) -> Label:
        return old if label_key(old) in known else renamed(old, *renames)

    return replace(rows, labels=[with_names(kind, in_own_words(kind, x), current) for x in rows.labels])


def _labelled_since(ancestors: Sequence[Candidate], name: str, rows: Examples) -> NDArray[np.int64]:
    """The keys of the rows that an update added, but for those that it knows were drawn at random."""
    if not ancestors:
        return rows.keys[:0]
    records = [model.known.record.tasks.get(name) for model in ancestors]
    is_old = np.all([np.isin(rows.keys, record.scored if record else []) for record in records], axis=0)
    tells_how = np.array(["chosen" in file.context for file in rows.files], bool)[rows.origins[:, 0]]
    return rows.keys[~is_old & ~(tells_how & rows.is_fair)]
