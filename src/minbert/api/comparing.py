"""`compare`: models against each other, or a config's tasks together against each alone."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from minbert.api.arguments import (
    Changes,
    Columns,
    ConfigLike,
    Count,
    Device,
    Name,
    OptionalLocation,
    Renames,
    Tables,
    Time,
    as_columns,
    as_path,
    checks_arguments,
    shown,
    with_time,
)
from minbert.api.model import Model, ModelLike, stored_folder
from minbert.errors import MinbertError
from minbert.evaluate.model_rows import ModelRows
from minbert.workflows.configs import load_config

if TYPE_CHECKING:
    from minbert.compare.comparison import Comparison

COMPARISON_FILE = "comparison.html"


@checks_arguments
def compare(
    *what: ModelLike | ConfigLike,
    out: OptionalLocation = None,
    dev: Tables = None,
    rows: Count = None,
    predictions: Columns = None,
    rename: Renames = None,
    encoding: Name = None,
    seeds: Count = None,
    data: OptionalLocation = None,
    time: Time = None,
    set: Changes = None,
    device: Device = "auto",
) -> "Comparison":
    """Say which differences between models are more than noise, or whether a config's tasks gain by sharing.

    Several models are each compared with the first, on its dev rows or on `dev`, and `out` is a page to
    write. `predictions` names columns of those rows' table that hold outside answers, to compare as well.
    `rename` says which classes are the same. One config is trained `seeds` times together and alone, and
    `out` is the folder for those runs.
    """
    from minbert.report.rendering import require_page_name

    if odd := [item for item in what if not isinstance(item, Model | str | os.PathLike | Mapping)]:
        raise MinbertError(
            f"compare takes models as separate arguments, or one config, and not {shown(odd[0])}."
        )
    columns = as_columns(predictions)
    if len(what) > 1 or (what and columns):
        if seeds or data or time or set:
            raise MinbertError(
                "--seeds, --data, --time and --set are for a config. Models are compared as they are."
            )
        from minbert.compare.models import compare_models

        page = None if out is None else require_page_name(as_path(out))
        models = [(_name(model, number), stored_folder(model)) for number, model in enumerate(what, 1)]
        known = what[0]._rows if isinstance(what[0], Model) else ModelRows.of(models[0][1])
        comparison = compare_models(
            models, known, dev or {}, rows, device, encoding, columns=columns, renames=rename
        )
    else:
        if (
            not what
            or isinstance(what[0], Model)
            or (not isinstance(what[0], Mapping) and as_path(what[0]).is_dir())
        ):
            raise MinbertError(
                "Give another model to compare with, a column of --predictions, or one config."
            )
        if rename:
            raise MinbertError("--rename is for models whose classes differ, and not for a config.")
        if dev or out is None:
            raise MinbertError("A config is scored on its own dev rows, and needs --out DIR for its runs.")
        changes = with_time(set, time) | ({} if device == "auto" else {"train.device": device})
        config, page = load_config(what[0], data, changes), as_path(out) / COMPARISON_FILE

        from minbert.workflows.sharing import compare_sharing

        comparison = compare_sharing(config, as_path(out), seeds or 1, rows)
    if page:
        comparison.write(page)
    return comparison


def _name(model: object, number: int) -> str:
    return str((model.folder or f"model {number}") if isinstance(model, Model) else model)
