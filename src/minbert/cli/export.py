"""`minbert export`."""

from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.output import print_table, say_next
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
    unchecked: Annotated[bool, typer.Option("--unchecked", help="Go without dev rows.")] = False,
) -> None:
    """Write a model as one ONNX graph, checked against the original.

    Example: minbert export model --out exported --int8
    """
    if (int8 and transformers) or (dev and unchecked):
        pair = "--int8 or --transformers" if int8 and transformers else "--dev or --unchecked"
        raise MinbertError(f"Give {pair}, not both.")
    from minbert.export.checked import export_onnx, export_task

    if transformers:
        difference, details = export_task(model, out, options.by_task(dev), transformers, unchecked=unchecked)
    else:
        difference, details = export_onnx(
            model, out, options.by_task(dev), quantized=int8, unchecked=unchecked
        )
    rows = "dev rows" if details.checked_on_dev else "made-up texts"
    print(f"In fp32, outputs on {rows} differ from the model's by at most {difference:.1e}.")
    if details.scores:
        scores = [(name, f"{a:.3f}", f"{b:.3f}", f"{b - a:+.3f}") for name, (a, b) in details.scores.items()]
        print_table(("task", "fp32", "int8", "change"), scores)
    if not details.checked_on_dev:
        say("The export was not checked on dev rows." + " What int8 has cost is unknown." * int8)
    floats = f", with {counted(len(details.kept_in_float), 'weight')} kept in float" * bool(
        details.kept_in_float
    )
    say(f"Wrote {sum(file.stat().st_size for file in out.iterdir()) / 1e6:,.1f} MB to {out}{floats}.")
    if transformers:
        say(f'Next, in Python: transformers.pipeline("text-classification", {str(out)!r})')
    else:
        say_next("serve", out)
