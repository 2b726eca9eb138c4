"""`update`: a new model from an old one's rows and further labels."""

import os
from collections.abc import Sequence
from typing import Annotated

from pydantic import StrictStr

from minbert.api.arguments import (
    Changes,
    Columns,
    Flag,
    Name,
    Names,
    OptionalLocation,
    Renames,
    Time,
    as_columns,
    as_names,
    as_path,
    checks_arguments,
    with_time,
)
from minbert.api.model import Model, ModelLike
from minbert.api.training import as_tables, folder_apart, model_of
from minbert.errors import MinbertError
from minbert.evaluate.model_rows import ModelRows
from minbert.store.stored import read_spec

Classes = Annotated[StrictStr | int | Sequence[StrictStr | int] | None, "a class, or a list of classes"]


@checks_arguments
def update(
    model: ModelLike,
    data: object = None,
    out: OptionalLocation = None,
    *,
    rename: Renames = None,
    new_classes: Classes = None,
    tasks: Names = None,
    text: Columns = None,
    label: Columns = None,
    sheet: Name = None,
    encoding: Name = None,
    forget: Flag = False,
    time: Time = None,
    set: Changes = None,
    resume: Flag = False,
    overwrite: Flag = False,
) -> Model:
    """A new model that has also learned from `data`. `compare(model, new)` says whether it is better.

    `data` is a worksheet, a codebook, a labelled file or a frame, or a list of them. Its labels replace those
    that they correct. `rename` renames or merges classes, as in `{"refund": "billing"}`, and `new_classes`
    names those that look mistyped and are not. `text` and `label` name the columns, where they differ from
    training's. `forget` goes on although some of the old model's rows can no longer be found.
    """
    folder = folder_apart(model, out)
    if read_spec(folder).export:
        raise MinbertError(
            f"{folder} is an export, which cannot learn. Give the model that it was made from."
        )
    sources = [as_path(item) if isinstance(item, str | os.PathLike) else item for item in as_tables(data)]
    if not (sources or rename):
        raise MinbertError(
            "Give a worksheet, a codebook or a labelled FILE to learn from, or a class to --rename."
        )

    from minbert.workflows.update import NewTables, Request, updating

    tables = NewTables(sources, as_names(tasks), as_columns(text), as_columns(label), sheet, encoding)
    known = model._rows if isinstance(model, Model) else ModelRows.of(folder)
    request = Request(tables, rename or {}, as_names(new_classes), with_time(set, time), bool(forget))
    run = updating(folder, known, request)
    updated = model_of(run, out, [], resume=resume, overwrite=overwrite)
    if out is not None:  # its stored config has the kept tables' whole paths
        updated._rows.configs_in_memory = []
    return updated
