"""`minbert predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from minbert.cli import options
from minbert.cli.output import free_name, say_next
from minbert.errors import MinbertError
from minbert.runtime.console import counted, say


def predict(
    model: options.ModelArgument,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="A table, or - for standard input.")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Default: every task that fits.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(help="A text, in place of FILE. Twice for a pair.")
    ] = None,
    column: options.Columns = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=".csv, .tsv, .xlsx, .parquet or .jsonl. Default: stdout."),
    ] = None,
    worksheet: Annotated[
        bool, typer.Option("--worksheet", help="Lay it out for people to label, for update.")
    ] = False,
    bom: Annotated[
        bool, typer.Option("--bom", help="Start a CSV or TSV file with the mark that Excel needs.")
    ] = False,
    sheet: options.Sheet = None,
    header: Annotated[bool | None, typer.Option("--header/--no-header", help="Whether FILE has one.")] = None,
    encoding: options.Encoding = None,
    top_k: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="Add the K likeliest classes.")
    ] = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add that of every class.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the words that carried each answer.")
    ] = False,
    mark_cut: Annotated[bool, typer.Option("--mark-cut", help="Add whether a row's text was cut.")] = False,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Give back every row of a table with each task's prediction.

    Example: minbert predict model reviews.csv --out predictions.xlsx
    """
    from minbert.predict.loading import open_predictor
    from minbert.tables.write import check_target
    from minbert.tasks.detail import Detail
    from minbert.workflows.predict import predict_file, predict_texts

    if (file is None) == (text is None):
        raise MinbertError("Give either a FILE (- for standard input) or --text.")
    if worksheet and (file is None or out is None):
        raise MinbertError("--worksheet needs a FILE to answer, and --out, such as --out inbox.xlsx")
    if out in (Path("-"), Path("/dev/stdout")):
        out = None
    target = out or sys.stdout
    check_target(target, bom=bom)
    predictor = open_predictor(model, device, cast(Any, precision))
    detail = Detail(top_k, probabilities, explain, mark_cut)
    if file is None:
        written = predict_texts(predictor, text or (), target, task or (), detail, bom=bom)
    else:
        source, columns = sys.stdin.buffer if file == "-" else Path(file), options.columns(column)
        written = predict_file(
            predictor,
            source,
            target,
            tasks=task or (),
            columns=columns,
            sheet=sheet,
            header=header,
            encoding=encoding,
            detail=detail,
            bom=bom,
            worksheet=worksheet,
            model=model,
        )
    if written.path:
        say(f"Wrote {counted(written.rows, 'row')} to {written.path}.")
    if written.path and written.is_worksheet:
        say(
            "Work down from the top, and skip no row. Type x in the _ok column beside a right guess, and "
            "otherwise give the label in the blue columns after it."
        )
        say_next("update", model, written.path, "--out", free_name("updated"))
    else:
        say_next("serve", model)
