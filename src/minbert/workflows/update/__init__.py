"""`update`: the run that made a model, made again with further and corrected labels.

The new model's folder keeps all its labelled rows, so that a worksheet can be thrown away once it is learned
from. Held-out rows stay held out, and cross-validated rows stay in their folds, so that the two models can
be compared row by row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minbert.config import Config
from minbert.corpus.corpus import Corpus
from minbert.data.repeats import NO_KEYS
from minbert.data.splits import NO_FOLD
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.finetune.state.sameness import model_digest
from minbert.fit.fit import Trained
from minbert.plan.plan import Plan, make_plan
from minbert.runtime.console import say
from minbert.store.lineage import Lineage, Update, renames_of
from minbert.store.rows import RowRecord
from minbert.store.stored import CONFIG_FILE
from minbert.tasks.classes import Label
from minbert.tasks.renames import by_task, names_in
from minbert.workflows.train import Run
from minbert.workflows.update.classes import ClassChanges, require_no_typos
from minbert.workflows.update.merging import merged
from minbert.workflows.update.new_rows import NewTables, read_new_rows
from minbert.workflows.update.old_rows import held_out_keys, read_old_rows, require_old_rows
from minbert.workflows.update.settings import kept_tables, new_config, starts_from_itself

__all__ = ["NewTables", "updating"]


def updating(
    model: Path,
    known: ModelRows,
    tables: NewTables,
    renames: Mapping[Any, Label],
    new_classes: Sequence[Label],
    changes: Mapping[str, Any],
) -> Run:
    spec, lineage, configs = known.spec, Lineage.of(model), known.configs()
    spec.require_no_spans(spec.tasks, "update", "Add the new rows to the config's train, and train again.")
    tasks = {name: task for config in configs for name, task in config.trained_tasks.items()}
    if missing := [name for name in spec.tasks if name not in tasks]:
        raise MinbertError(
            f"{model} has no {CONFIG_FILE} with {quoted(missing)}. Copy the model folder again."
        )
    new = read_new_rows(spec, tables)
    old = {name: read_old_rows(known, name, tasks[name], tables.sources) for name in spec.tasks}
    every = {name: [*old[name].splits, *(own.rows for own in new[name])] for name in spec.tasks}
    names = {
        name: [
            *names_in(kind, (x for rows in every[name] for x in rows.labels)),
            *getattr(kind, "classes", ()),
        ]
        for name, kind in spec.kinds.items()
    }
    asked = by_task(renames, names)
    classes = {
        name: ClassChanges.of(kind, names[name], asked[name], renames_of(lineage.updates, name), new_classes)
        for name, kind in spec.kinds.items()
    }
    require_no_typos(classes, every, new_classes)
    held_out = np.concatenate([NO_KEYS, *(held_out_keys(known, name, own) for name, own in old.items())])
    rows = {
        name: merged(known, name, tasks[name], old[name], new[name], classes[name], held_out)
        for name in spec.tasks
    }
    for name, own in rows.items():
        require_old_rows(known, name, old[name], own.splits)
    for name, own in rows.items():
        say("\n".join(f"{name}: {line}" for line in (*own.lines(), *classes[name].lines(own.splits.train))))
    config = new_config(known, configs, rows, classes, changes)
    update = Update(of=lineage.weights, renamed={name: own.to_remember for name, own in classes.items()})

    def completed(trained: Trained) -> Trained:
        summary = trained.summary | {"updates": [own.model_dump() for own in (*lineage.updates, update)]}
        return replace(trained, summary=summary, tables=kept_tables(config))

    return Run(config, partial(_plan, model, known), completed)


def _plan(model: Path, known: ModelRows, config: Config) -> Plan:
    if starts_from_itself(known, config):
        plan = make_plan(config.model_copy(update={"encoder": str(model.resolve())}))
        if config.train.tune == "heads":  # the weights are still that encoder's
            plan = replace(plan, config=plan.config.model_copy(update={"encoder": config.encoder}))
    else:
        plan = make_plan(config)
    # Tables that are to be answered look like the first model's, and not like the kept ones.
    columns = {"text", "label", "label_separator", "header"}
    tasks = {
        name: task.model_copy(update=known.spec.tasks[name].model_dump(include=columns))
        for name, task in plan.spec.tasks.items()
    }
    return replace(
        plan,
        spec=plan.spec.model_copy(update={"tasks": tasks}),
        corpus=_in_their_old_folds(plan.corpus, known.record),
        other_inputs=model_digest(model, known.spec),
    )


def _in_their_old_folds(corpus: Corpus, record: RowRecord) -> Corpus:
    """Otherwise out-of-fold answers would change by the luck of the folds, as much as by the new labels."""
    fold_of = {
        key: fold
        for task in record.tasks.values()
        if task.folds is not None
        for key, fold in zip(task.scored.tolist(), task.folds.tolist(), strict=True)
    }
    if not corpus.folds or max(fold_of.values(), default=None) != max(
        own.max() for own in corpus.folds.values()
    ):
        return corpus
    folds = {}
    for name, own in corpus.folds.items():
        pairs = zip(corpus.tasks[name].train.keys.tolist(), own.tolist(), strict=True)
        folds[name] = np.array([fold if fold == NO_FOLD else fold_of.get(key, fold) for key, fold in pairs])
    return replace(corpus, folds=folds)
