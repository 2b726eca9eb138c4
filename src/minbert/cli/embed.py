"""`minbert embed`."""

import sys
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from minbert.cli import options
from minbert.cli.output import say_next
from minbert.runtime.console import counted, say

Embedder = Annotated[
    str, typer.Argument(metavar="MODEL", help="A folder that train or export wrote, or a published encoder.")
]
File = Annotated[str, typer.Argument(metavar="FILE", help="A table, or - for standard input.")]
Column = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The text column, or its position. Default: as in training."),
]
Precision = Annotated[
    str, typer.Option(metavar="NAME", help="int8 is two to three times as fast as fp32, and less exact.")
]


def embed(
    model: Embedder,
    file: File,
    out: Annotated[Path, typer.Option(metavar="FILE", help=".parquet, .jsonl, .csv, .tsv or .xlsx.")],
    column: Column = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    precision: Precision = "fp32",
) -> None:
    """Give back every row of a table with a vector of its text.

    Example: minbert embed model reviews.csv --out vectors.parquet
    """
    from minbert.embed.embedder import open_embedder
    from minbert.embed.vectors import embedding_columns, open_texts, write_embeddings
    from minbert.store.model import EMBEDDING
    from minbert.tables.write import check_target

    check_target(out)
    predictor = open_embedder(model, device, cast(Any, precision))
    predictor.spec.vectors.require_as_published()
    width = predictor.spec.width(EMBEDDING)
    source = sys.stdin.buffer if file == "-" else Path(file)
    named = options.columns([column])[0] if column else None
    texts = open_texts(predictor.spec, source, named, sheet=sheet, encoding=encoding)
    added = embedding_columns(predictor.spec, out)
    texts.require_free(added)
    rows, out = write_embeddings(predictor, texts, out)
    say(f"Wrote {counted(rows, 'row')} with vectors of {width} numbers to {out}.")
    say_next("similar", model, file, *flags(column=column, sheet=sheet, encoding=encoding))


def flags(**values: object) -> list[object]:
    """The options that were given, to repeat them in the next command."""
    return [word for name, value in values.items() if value is not None for word in (f"--{name}", value)]
