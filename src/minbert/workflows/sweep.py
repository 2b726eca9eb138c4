"""`sweep`: one run for each point of a grid."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any

from minbert.config import Config
from minbert.config.files import read_draft
from minbert.errors import MinbertError
from minbert.runtime import atomic
from minbert.runtime.console import say, warn
from minbert.store.stored import SPEC_FILE, read_summary
from minbert.workflows.configs import ConfigSource, data_folder

MOST_RUNS = 1000
RESULTS_FILE = "sweep.json"
Point = dict[str, Any]


def sweep(
    source: ConfigSource,
    out: Path,
    data: Path | None,
    changes: Mapping[str, Any],
    grid: Mapping[str, list[Any]],
) -> list[dict[str, Any]]:
    """Gives the runs, best first. One that fails is listed with its error, and the others go on."""
    runs = _configs(source, data, changes, grid)  # all are checked before any trains

    from minbert.encoders.published import Published
    from minbert.plan.plan import shape_used
    from minbert.workflows.train import Run, train

    for _, config in runs:
        shape_used(config, Published.find(config.encoder, config.encoder_revision).shape)
    if (out / SPEC_FILE).exists():
        raise MinbertError(f"{out} already holds a model. Choose another --out.")
    results = []
    for number, (point, config) in enumerate(runs, 1):
        folder = out / _folder_name(point)
        say(f"Run {number} of {len(runs)}: {folder}")
        result = {"settings": point, "folder": str(folder)}
        try:
            train(Run(config), folder, resume=True)
            summary = read_summary(folder)
            results.append(result | summary["dev"] | {"train_seconds": summary["train_seconds"]})
        except MinbertError as error:
            if not folder.exists():  # it never began, for a reason that is the user's to fix now
                raise
            say(f"This run failed: {error}")
            results.append(result | {"error": str(error)})
    results.sort(key=lambda result: ("error" in result, -(result.get("overall") or 0)))
    atomic.write_text(out / RESULTS_FILE, json.dumps(results, indent=2) + "\n")
    return results


def _configs(
    source: ConfigSource, data: Path | None, changes: Mapping[str, Any], grid: Mapping[str, list[Any]]
) -> list[tuple[Point, Config]]:
    draft = read_draft(source)
    table = draft.tree.get("sweep", {})
    if not isinstance(table, dict):
        raise MinbertError(f"{draft.name}: sweep must be a table of keys, each with a list of values.")
    axes = {key: values for key, values in _axes(table) if key not in changes} | dict(grid)
    if not axes:
        raise MinbertError("There is nothing to sweep. Give --grid train.dropout=0,0.1 or a [sweep] table.")
    size = 1
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise MinbertError(f"The sweep's {key} needs a list of values.")
        size *= len(values)
    if size > MOST_RUNS:
        raise MinbertError(
            f"This grid has {size:,} runs, over the limit of {MOST_RUNS:,}. Sweep fewer values."
        )
    base = replace(draft, tree={key: value for key, value in draft.tree.items() if key != "sweep"}).updated(
        changes
    )
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    distinct = {_folder_name(point): point for point in points}
    runs = [(point, base.updated(point).validate(data_folder(base, data))) for point in distinct.values()]
    if "train.split_seed" in axes or "train.dev_share" in axes:
        warn("This sweep changes the dev rows, so its ranking is partly the luck of those.")
        return runs
    first = runs[0][1].train
    if first.split == "position" and "train.seed" in axes:  # such a split would follow the seed
        return [(point, config.with_train(split_seed=first.seed_of_splits)) for point, config in runs]
    return runs


def _axes(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `train.dropout` as a table in a table."""
    for key, value in table.items():
        yield from _axes(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _folder_name(point: Point) -> str:
    """The same for the same settings, so that a grid can grow and still skip what is done."""
    exact = ",".join(f"{key.removeprefix('train.')}={value}" for key, value in sorted(point.items()))
    safe = re.sub(r"[^\w.,=+-]+", "_", exact)[:100]
    return safe if safe == exact else f"{safe}-{sha256(exact.encode()).hexdigest()[:6]}"
