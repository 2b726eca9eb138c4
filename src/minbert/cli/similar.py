"""`minbert similar`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.embed import Column, Embedder, File, flags
from minbert.cli.output import print_lines, say_next
from minbert.errors import MinbertError
from minbert.runtime.console import counted, say

GROUPS_SHOWN, TEXTS_SHOWN = 10, 3


def similar(
    model: Embedder,
    file: File,
    threshold: Annotated[
        float, typer.Option(metavar="0.9", help="The cosine from which two texts are alike, up to 1.")
    ] = 0.9,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of all rows with their groups.")
    ] = None,
    column: Column = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
) -> None:
    """Group the rows of a table whose texts say nearly the same.

    Example: minbert similar model reviews.csv --out groups.xlsx
    """
    from minbert.embed.embedder import open_embedder
    from minbert.embed.similar import COLUMNS, find_groups, write_groups
    from minbert.embed.vectors import open_texts
    from minbert.tables.cells import excerpt
    from minbert.tables.write import check_target

    if not 0 < threshold <= 1:
        raise MinbertError(f"--threshold is {threshold:g}. Give a cosine above 0 and up to 1, such as 0.9.")
    if out:
        check_target(out)
    predictor = open_embedder(model, device)
    source = sys.stdin.buffer if file == "-" else Path(file)
    named = options.columns([column])[0] if column else None
    texts = open_texts(predictor.spec, source, named, sheet=sheet, encoding=encoding)
    if out:
        texts.require_free(COLUMNS)
    groups = find_groups(predictor, texts, threshold)
    if out:
        out = write_groups(groups, texts, out)

    print_lines(
        f"Found {counted(len(groups.sizes), 'group')} of near-duplicates, with "
        f"{sum(groups.sizes.values()):,} of {counted(groups.rows, 'row')}."
    )
    for number, size in islice(groups.sizes.items(), GROUPS_SHOWN):
        examples = [f"  {excerpt(text, 100)}" for text in groups.examples(number, TEXTS_SHOWN)]
        print_lines("", f"Group {number}, {size:,} rows:", *examples)
    if out:
        say(f"Wrote {counted(groups.rows, 'row')} to {out}.")
        say(f"Next: sort it by {COLUMNS[0]}. If a group mixes unlike texts, raise --threshold.")
    else:
        given = flags(threshold=threshold, column=column, sheet=sheet, encoding=encoding)
        say_next("similar", model, file, *given, "--out", "groups.xlsx")
