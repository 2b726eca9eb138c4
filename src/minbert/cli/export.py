"""`minbert export`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import (
    print_result,
    say_next,
)
from minbert.errors import MinbertError
from minbert.runtime.console import counted, say


def export(
    model: options.ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the export.")],
    int8: Annotated[bool, typer.Option("--int8", help="A quarter of the size, and faster.")] = False,
    transformers: Annotated[
        str | None, typer.Option(metavar="TASK", help="Write this task for transformers, in place of ONNX.")
    ] = None,
    dev: options.DevFiles = None,
    encoding: options.Encoding = None,
    unchecked: Annotated[bool, typer.Option("--unchecked", help="Go without dev rows.")] = False,
) -> None:
    """Write a model as one ONNX graph, checked against the original.

    Example: minbert export model --out exported --int8
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise MinbertError(f"{out} is not an empty folder. Choose another --out, or delete it.")
    exported = minbert.load(model, device="cpu").export(
        out,
        int8=int8,
        transformers=transformers,
        dev=options.by_task(dev),
        encoding=encoding,
        unchecked=unchecked,
    )
    print_result(exported)
    if not exported.details.checked_on_dev:
        say("The export was not checked on dev rows." + (" What int8 has cost is unknown." if int8 else ""))
    floats = exported.details.kept_in_float
    kept = f", with {counted(len(floats), 'weight')} kept in float" if floats else ""
    say(f"Wrote {exported.bytes / 1e6:,.1f} MB to {out}{kept}.")
    if transformers:
        say(f'Next, in Python: transformers.pipeline("text-classification", {str(out)!r})')
    else:
        say_next("serve", out)
