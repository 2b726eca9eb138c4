"""`discover`: themes in texts that have no labels."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, StrictInt, StrictStr

from minbert.api.arguments import Count, Device, Name, OneColumn, as_path, checks_arguments
from minbert.api.model import Model, stored_folder
from minbert.config.schema import TrainConfig
from minbert.data.output_columns import OF_DISCOVER
from minbert.embed.embedder import open_embedder
from minbert.errors import MinbertError
from minbert.predict.loading import open_predictor
from minbert.predict.predictor import say_cut

if TYPE_CHECKING:
    from minbert.discover.result import Themes

_Path = StrictStr | os.PathLike[str]
Outputs = Annotated[_Path | Sequence[_Path] | None, "a path, or a list of paths"]
OptionalModel = Annotated[Model | _Path | None, "a Model, or a model's folder"]
Encoder = Annotated[_Path | None, "an encoder's name or folder"]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**32), "a whole number from 0 up"]


@checks_arguments
def discover(
    data: object,
    *,
    column: OneColumn = None,
    themes: Count = None,
    model: OptionalModel = None,
    task: Name = None,
    out: Outputs = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    sheet: Name = None,
    encoding: Name = None,
    device: Device = "auto",
) -> "Themes":
    """Group the texts of a file, a data frame or a list into named themes.

    With `model`, the themes are those that its classes lack. `out` is a codebook (.xlsx), a page (.html), or
    the rows with their themes (.csv, .tsv, .parquet or .jsonl).
    """
    from minbert.discover.find import CountingEncoder, find_themes, require_enough
    from minbert.discover.result import TABLES, Themes, check_name
    from minbert.discover.source import read_source
    from minbert.discover.uncovered import KnownClasses

    paths = [
        check_name(as_path(path)) for path in ([out] if isinstance(out, str | os.PathLike) else out or ())
    ]
    if model is not None and encoder:
        raise MinbertError("A model brings its own encoder. Give --model or --encoder, and not both.")
    if model is None and task:
        raise MinbertError("--task names a task of --model. Give the model too.")
    known = None if model is None else KnownClasses.of(open_predictor(stored_folder(model), device), task)
    source = read_source(
        as_path(data) if isinstance(data, str | os.PathLike) else _as_table(data),
        column,
        likely=known.predictor.spec.tasks[known.task].text if known else (),
        strip=known.predictor.spec.strip if known else TrainConfig().strip,
        sheet=sheet,
        encoding=encoding,
        seed=seed,
    )
    if any(path.suffix.lower() in TABLES for path in paths):
        source.column.require_free(OF_DISCOVER)
    require_enough(len(source.texts), len(source.of_row), None if known else themes)

    predictor = known.predictor if known else open_embedder(str(encoder or source.encoder()), device, "auto")
    encode = CountingEncoder(predictor)
    found = find_themes(encode, source.texts, source.repeats, themes, seed, known)
    say_cut(encode.cut, predictor.spec)
    result = Themes(source, found, known.kind if known else None)
    for path in paths:
        result.save(path)
    return result


def _as_table(data: object) -> object:
    """A list or a series of texts is a table of one column."""
    is_list = isinstance(data, list | tuple) and not any(hasattr(item, "keys") for item in data[:1])
    is_series = len(getattr(data, "shape", ())) == 1
    return [{"text": item} for item in data] if is_list or is_series else data  # type: ignore[attr-defined]
