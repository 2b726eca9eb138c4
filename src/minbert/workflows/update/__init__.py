"""`update`: the run that made a model, made again with further and corrected labels.

The new model's folder keeps all its labelled rows, so that a worksheet can be thrown away once it is learned
from.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minbert.config import Config, Source, TaskConfig
from minbert.corpus.corpus import Splits, read_split
from minbert.data.repeats import NO_KEYS
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.finetune.state.sameness import model_digest
from minbert.fit.fit import Trained
from minbert.plan.plan import Plan, make_plan
from minbert.runtime.console import say
from minbert.store.lineage import Lineage, Update, renames_of
from minbert.store.stored import CONFIG_FILE
from minbert.tasks.classes import Label
from minbert.tasks.renames import by_task, names_in
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.train import Run
from minbert.workflows.update.classes import ClassChanges, require_no_typos
from minbert.workflows.update.codebooks import given_codebooks
from minbert.workflows.update.held_out import in_their_old_folds
from minbert.workflows.update.kept_tables import context_columns, kept_texts
from minbert.workflows.update.new_rows import NewRows
from minbert.workflows.update.old_model import OldModel
from minbert.workflows.update.old_rows import held_out_keys, read_old_rows, require_old_rows
from minbert.workflows.update.settings import new_config, starts_from_itself, with_context_columns
from minbert.workflows.update.tables import NewTables, TaskTables, open_tables
from minbert.workflows.update.task import Inputs, UpdatedTask
from minbert.worksheet.labelled import no_labels

__all__ = ["NewTables", "Request", "updating"]


class Request(NamedTuple):
    tables: NewTables
    renames: Mapping[Any, Label]
    new_classes: Sequence[Label]
    changes: Mapping[str, Any]  # of the config
    forget: bool  # whether old rows may be missing


def updating(model: Path, known: ModelRows, request: Request) -> Run:
    spec, lineage, configs = known.spec, Lineage.of(model), known.configs()
    old_tasks = {name: task for config in configs for name, task in config.trained_tasks.items()}
    if missing := [name for name in spec.tasks if name not in old_tasks]:
        raise MinbertError(
            f"{model} has no {CONFIG_FILE} with {quoted(missing)}. Copy the model folder again."
        )
    histories = {name: TaskHistory(name, spec, lineage.updates) for name in spec.tasks}
    tables = open_tables(spec, histories, request.tables)
    old_model = OldModel(model, request.changes.get("train.device", "auto"))
    inputs = {
        name: _read(known, old_model, histories[name], old_tasks[name], tables[name], request)
        for name in spec.tasks
    }
    changes = _class_changes(inputs, lineage, request)
    held_out = np.concatenate(
        [NO_KEYS, *(held_out_keys(known, name, read.old) for name, read in inputs.items())]
    )
    tasks = {name: UpdatedTask(known, read, changes[name], held_out) for name, read in inputs.items()}
    _require_news(tasks, request)
    for name, task in tasks.items():
        require_old_rows(known, name, inputs[name].old, task.rows, forget=request.forget)
    for name, task in tasks.items():
        say("\n".join(line if line.startswith(" ") else f"{name}: {line}" for line in task.lines()))
    config = new_config(known, configs, tasks, request.changes)
    update = Update(
        of=lineage.weights,
        renamed={name: change.to_remember for name, change in changes.items()},
        classes={name: history.classes for name, history in histories.items()},
    )

    def completed(trained: Trained, _: Plan) -> Trained:
        summary = trained.summary | {"updates": [step.model_dump() for step in (*lineage.updates, update)]}
        return replace(trained, summary=summary, tables=kept_texts(config))

    return Run(config, partial(_plan, model, known, tasks), completed)


def _read(
    known: ModelRows,
    old_model: OldModel,
    history: TaskHistory,
    task: TaskConfig,
    tables: TaskTables,
    request: Request,
) -> Inputs:
    task = with_context_columns(task, history.name, request.changes)
    old = read_old_rows(known, history.name, task, request.tables.sources)
    codebooks = given_codebooks(task, tables)
    listed = [
        name for book in codebooks for name in history.classes_in(book) if history.current_name(name) is None
    ]
    old_rows = [row for rows in old.rows.values() for row in rows]
    reader = NewRows(history, old_model, old_rows, context_columns(task), [*listed, *request.new_classes])
    return Inputs(history, task, tables, codebooks, old, reader.batches(tables.labelled))


def _class_changes(
    inputs: Mapping[str, Inputs], lineage: Lineage, request: Request
) -> dict[str, ClassChanges]:
    kinds = {name: read.history.spec.labels for name, read in inputs.items()}
    listed = {
        name: [c for codebook in read.codebooks for c in read.history.classes_in(codebook)]
        for name, read in inputs.items()
    }
    names = {
        name: [*names_in(kinds[name], (row.label for row in read.rows)), *listed[name], *read.history.classes]
        for name, read in inputs.items()
    }
    asked = by_task(request.renames, names)
    changes = {
        name: ClassChanges.of(
            kind,
            names[name],
            asked[name],
            renames_of(lineage.updates, name),
            request.new_classes,
            listed[name],
        )
        for name, kind in kinds.items()
    }
    rows = {name: list(map(changes[name].applied_to, read.rows)) for name, read in inputs.items()}
    require_no_typos(changes, rows, request.new_classes)
    return changes


def _require_news(tasks: Mapping[str, UpdatedTask], request: Request) -> None:
    """Worksheets that say nothing were most likely not saved, or were labelled in the wrong place."""
    sheets = [(name, given.table) for name, task in tasks.items() for given in task.inputs.tables.labelled]
    has_news = any(task.has_news for task in tasks.values()) or request.renames
    if sheets and not has_news:
        outdated = [
            f"{name}: {line}" for name, task in tasks.items() for line in task.merger.outdated_lines()
        ]
        raise MinbertError("\n".join([str(no_labels(sheets[0][1], sheets[0][0])), *outdated]))


def _plan(model: Path, known: ModelRows, tasks: Mapping[str, UpdatedTask], config: Config) -> Plan:
    rows = {name: _splits(task, config.tasks[name]) for name, task in tasks.items()}
    if starts_from_itself(known, config):
        plan = make_plan(config.model_copy(update={"encoder": str(model.resolve())}), rows=rows)
        if config.train.tune == "heads":  # the weights are still that encoder's
            plan = replace(plan, config=plan.config.model_copy(update={"encoder": config.encoder}))
    else:
        plan = make_plan(config, rows=rows)
    # Tables that are to be answered look like the first model's, and not like the kept ones.
    columns = {"label", "label_separator", "layout", "header"}
    specs = {
        name: task.model_copy(
            update=known.spec.tasks[name].model_dump(include=columns) | {"text": tasks[name].text_columns}
        )
        for name, task in plan.spec.tasks.items()
    }
    return replace(
        plan,
        spec=plan.spec.model_copy(update={"tasks": specs}),
        corpus=in_their_old_folds(plan.corpus, known.record),
        other_inputs=model_digest(model, known.spec),
    )


def _splits(task: UpdatedTask, config: TaskConfig) -> Splits:
    """The rows in memory, unless the user has set other files for a split."""
    return Splits(
        *(
            rows if _is_kept(getattr(config, split)) else read_split(config, split)
            for split, rows in task.splits._asdict().items()
        )
    )


def _is_kept(sources: Sequence[Source]) -> bool:
    return len(sources) == 1 and bool(sources[0].path) and sources[0].rows is not None
