"""`minbert check`."""

import sys

from minbert.cli import options
from minbert.cli.output import print_json, say_next
from minbert.runtime.console import duration


def check(
    config: options.ConfigArgument,
    data: options.Data = None,
    time: options.Time = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Audit a config's data, and estimate how long training will take on this machine.

    Example: minbert check minbert.toml
    """
    from minbert.workflows.configs import load_config

    checked = load_config(config, data, options.changes(assignments, time))

    from minbert.workflows import check as workflow

    plan, audit, estimate = workflow.check(checked)
    if as_json:
        print_json(audit.as_json() | {"estimate": estimate._asdict() | {"hardware": str(plan.hardware)}})
    else:
        print(*audit.lines(), sep="\n")
        print(
            f"\nTraining will take about {duration(estimate.train_seconds)} for {estimate.steps:,} steps "
            f"({estimate.epochs:.1f} epochs), or {duration(estimate.total_seconds)} with scoring, "
            f"on {plan.hardware}."
        )
    say_next("train", *(word for word in sys.argv[2:] if word != "--json"), "--out", "model")
