"""`minbert check`."""

import sys

import minbert
from minbert.cli import options
from minbert.cli.output import (
    print_json,
    print_result,
    say_next,
)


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
    checked = minbert.check(config, data=data, set=options.changes(assignments, time))
    if as_json:
        print_json(checked.as_json())
    else:
        print_result(checked)
    say_next("train", *(word for word in sys.argv[2:] if word != "--json"), "--out", "model")
