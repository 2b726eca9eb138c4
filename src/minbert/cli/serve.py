"""`minbert serve`."""

from typing import Annotated, Any, cast

import typer

from minbert.cli import options


def serve(
    model: options.ModelArgument,
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    queue: Annotated[int, typer.Option(metavar="ROWS", min=1, help="Past this, requests get a 503.")] = 2048,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name to answer to, such as a proxy's.")
    ] = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
) -> None:
    """Answer HTTP requests, with a page for trying the model. MINBERT_API_KEY sets a key to ask for.

    Example: minbert serve model --port 8000
    """
    from minbert.server import run as workflow

    workflow.serve(model, host, port, queue, device, cast(Any, precision), allow_host or ())
