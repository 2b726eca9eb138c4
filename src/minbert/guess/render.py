"""The config as a person would write it: short, commented, and with paths relative to itself."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from minbert.config import Config
from minbert.guess.codebooks import CodebookTask
from minbert.guess.remarks import one_line
from minbert.guess.splits import TaskFile
from minbert.guess.tasks import Task

_WIDTH = 100
_LAYOUTS = {
    "ticks": "each column is a class, and a filled cell is a yes",
    "names": "each cell names one of its row's classes",
    "row_per_label": "a text has a row for each of its labels",
    "column_per_coder": "each column is one coder's",
    "file_per_coder": "each file is one coder's",
    "column_per_class": "each column lists the texts of a class",
    "file_per_class": "each table's name is the label of its texts",
}
_CONTEXT = {
    "group": "rows that share a value are held out together",
    "date": "the latest rows are scored too",
}


def render(
    tasks: Sequence[Task | CodebookTask], encoder: str | None, max_length: int | None, folder: Path | None
) -> str:
    """Without a `folder` to start from, paths are absolute."""
    lines = ["# Written by minbert init. Paths are relative to this file.", ""]
    if encoder:
        lines.append(_line("encoder", encoder, "the texts are not all English"))
    else:
        lines.append("# " + _line("encoder", Config.model_fields["encoder"].default, "the default; English"))
    for task in tasks:
        key = task.name if re.fullmatch("[a-z0-9_]+", task.name) else _value(task.name)
        lines += ["", f"[tasks.{key}]"]
        lines += _task(task, folder) if isinstance(task, Task) else _codebook_task(task, folder)
    lines += ["", "[train]", "# " + _line("time", "10m", "a budget; or steps = 500, or epochs = 3")]
    if max_length:
        lines.append(_line("max_length", max_length, "tokens in a window"))
        lines.append(_line("long_texts", "windows", 'or "cut", which is quicker and reads only the first'))
    return "\n".join(lines) + "\n"


def _codebook_task(task: CodebookTask, folder: Path | None) -> list[str]:
    return [
        _line("kind", "multilabel", 'or "classification", for exactly one class a text'),
        _line("codebook", _relative(task.codebook.path, folder)),
        _line("text", task.text, "the column that predict reads"),
    ]


def _task(task: Task, folder: Path | None) -> list[str]:
    lines = [_line("kind", task.target.kind, task.target.why)]
    files = [file for split in task.files.values() for file in split]
    shared, sheets = _settings(files[0]), {file.sample.location.sheet for file in files}
    for name in ("sheet", "header"):  # a file can override these, but not unset them
        if any(name not in _settings(file) for file in files) or (name == "sheet" and len(sheets) > 1):
            shared.pop(name, None)
    for split, members in task.files.items():
        if members and members[0].sample.location.frame is not None:
            lines.append("# " + _line(split, "rows.csv", "save the frame, and name its file"))
        elif members:
            comment = "" if any(file.labelled for file in members) else "no labels: only guards against leaks"
            lines.append(_line(split, _single([_source(file, shared, folder) for file in members]), comment))
    notes = {"header": "columns are positions, counted from 1"}
    lines += [_line(name, value, notes.get(name, "")) for name, value in shared.items()]
    if layout := task.target.layout:
        lines.append(_line("layout", _single(layout), "; ".join(_LAYOUTS[step] for step in layout)))
    if task.target.coder:
        lines.append(_line("coder", task.target.coder.ref, "whose label a row is"))
    if task.codebook:
        lines.append(_line("codebook", _relative(task.codebook, folder)))
    if task.order:
        lines.append(_line("order", list(task.order), "from the lowest to the highest"))
    lines += [_line(key, column, _CONTEXT[key]) for key, column in task.context.items()]
    if task.questions:
        lines.append(_line("extra_columns", task.questions, "the question that a text answers"))
    elif task.extras:
        offer = _line("extra_columns", task.extras, "those known before the label is")
        lines.append("# " + offer.replace("\n", "\n# "))
    if task.target.separator:
        lines.append(_line("label_separator", task.target.separator))
    if task.label_names:
        lines.append(_line("label_names", _relative(task.label_names, folder), "one a line, from id 0"))
    if task.symmetric:
        lines.append(_line("symmetric", True, "a pair may be swapped"))
    elif task.symmetric is None:
        lines.append("# " + _line("symmetric", True, "if swapping the texts never changes the label"))
    return lines


def _settings(file: TaskFile) -> dict[str, object]:
    given = {"sheet": file.sample.location.sheet, "encoding": file.sample.location.encoding}
    settings: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    if any(isinstance(ref, int) for ref in [*file.text, *file.label]):
        settings["header"] = file.sample.has_header
    return settings | {"text": _single(file.text), "label": _single(file.label)}


def _source(file: TaskFile, shared: dict[str, object], folder: Path | None) -> object:
    path = _relative(file.sample.location.path, folder)
    different = {name: value for name, value in _settings(file).items() if shared.get(name) != value}
    return {"path": path, **different} if different else path


def _single(items: Sequence[object]) -> object:
    return items[0] if len(items) == 1 else list(items)


def _relative(path: Path, folder: Path | None) -> str:
    if folder is None:
        return path.as_posix()
    try:
        relative = Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # another drive
        return path.as_posix()
    # A leading ~ would be read as a home folder.
    return f"../{folder.name}/{relative}" if relative.startswith("~") else relative


def _line(key: str, value: object, comment: str = "") -> str:
    line = f"{key} = {_value(value)}"
    if isinstance(value, list) and len(line) > _WIDTH:
        line = "\n".join([f"{key} = [", *(f"    {_value(item)}," for item in value), "]"])
    return f"{line}  # {one_line(comment)}" if comment else line


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + " }"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
