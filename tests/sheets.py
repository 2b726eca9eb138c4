"""Worksheets as lists of dicts, and what `update` would learn from them, without the training."""

from functools import cache

from toy import PETS, read_rows, write_csv

from minbert.evaluate.model_rows import ModelRows
from minbert.predict.loading import open_predictor
from minbert.workflows.predict import predict_file
from minbert.workflows.update import NewTables, Request, updating

CODES = ["Code 1", "Code 2", "Code 3"]


def with_ticks(row):
    return {"text": row["text"]} | {pet: "x" if pet in row["pets"] else "" for pet in PETS}


def with_codes(row):
    return {"text": row["text"]} | dict(zip(CODES, [*row["pets"].split(","), "", ""], strict=False))


def worksheet(model, table, out, **options):
    """`table` is a file, or rows to make one of."""
    source = write_csv(out.with_name(f"{out.stem}-input.csv"), table) if isinstance(table, list) else table
    predict_file(open_predictor(model, "cpu"), source, out, worksheet=True, model=model, **options)
    return read_rows(out)


def rows_after(model, *sources, task=None, new_classes=(), **tables):
    """The records of the new model's training table."""
    request = Request(NewTables(sources, **tables), {}, new_classes, {}, forget=False)
    tasks = updating(model, ModelRows.of(model), request).config.tasks
    return tasks[task or next(iter(tasks))].train[0].rows


def learned(model, *sources, **options):
    """The labels that would be new or changed, by text. Several classes are a set."""
    before, after = _old(model, options.get("task")), _by_text(rows_after(model, *sources, **options))
    return {text: label for text, label in after.items() if before.get(text) != label}


@cache
def _old(model, task):
    return _by_text(rows_after(model, task=task))


def _by_text(rows):
    return {row.get("text", row.get("text1")): _label(row) for row in rows}


def _label(row):
    label = next(row[name] for name in ("mood", "pets", "price", "label") if name in row)
    if isinstance(label, dict):
        return {name for name, value in label.items() if value}
    return set(label) if isinstance(label, list) else label
