"""`compare` of models: the same rows through each, with their size and speed."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Literal, NamedTuple

from minbert.data.examples import Examples
from minbert.errors import MinbertError, quoted
from minbert.inference.loading import open_predictor
from minbert.inference.model_rows import ModelRows
from minbert.inference.predictor import Predictor
from minbert.report.comparison import Comparison, Entry, has_seen_quora
from minbert.report.differences import Paired, differences
from minbert.runtime.console import say
from minbert.spec.model import ModelSpec
from minbert.spec.stored import GRAPH_FILE, SPEC_FILE, TOKENIZER_FILE, WEIGHTS_FILE, read_spec
from minbert.tasks.kind import Scorer

ROWS_TIMED, ROUNDS = 192, 3  # of all tasks together
Rows = Mapping[str, Examples]


class Side(NamedTuple):
    name: str
    seeds: Sequence[Sequence[Path]]  # for each, the models that between them do the tasks


def compare_models(
    models: Sequence[tuple[str, Path]],
    rows_of: ModelRows,
    files: Mapping[str, object],
    most_rows: int | None = None,
    device: str = "auto",
    encoding: str | None = None,
) -> Comparison:
    """Each named folder against the first, on `files` or else the rows that `rows_of` was scored on."""
    specs = [read_spec(folder) for _, folder in models]
    for spec in specs:
        for name in files:
            spec.task(name)
    names = list(dict.fromkeys(name for spec in specs for name in spec.tasks))
    shared = [name for name in names if all(_alike(specs[0], spec, name) for spec in specs)]
    if not shared or set(files) - set(shared):
        raise MinbertError(
            "To be compared, a task needs the same name, kind and number of texts in every model. That "
            f"fails for {quoted([name for name in files or names if name not in shared])}."
        )
    fix = "Give each task a labelled file with --dev TASK=FILE."
    rows = rows_of.dev_or_given(files, fix, shared, encoding)
    if not rows:
        raise MinbertError(f"The first model had no labelled rows to be scored on. {fix}")
    notes = []
    if left_out := [name for name in names if name not in shared]:
        notes.append(f"Left out, since the models do not all have them alike: {quoted(left_out)}.")
    sides = [Side(name, [[folder]]) for name, folder in models]
    return compare_sides("models", sides, rows, most_rows, device, notes, given=list(files))


def _alike(one: ModelSpec, other: ModelSpec, name: str) -> bool:
    forms = [(task.labels.kind, len(task.text)) for spec in (one, other) if (task := spec.tasks.get(name))]
    return len(forms) == 2 and forms[0] == forms[1]


def compare_sides(
    compared: Literal["models", "sharing"],
    sides: Sequence[Side],
    whole: Rows,
    most_rows: int | None,
    device: str,
    notes: list[str],
    given: Sequence[str] = (),
) -> Comparison:
    rows = {name: examples.sample(most_rows or len(examples)) for name, examples in whole.items()}
    scorers = [_scorers(side, rows, device, given, notes) for side in sides]
    say("Timing the models in turn.")
    speeds = _rows_per_second([[_open(folder, device) for folder in side.seeds[0]] for side in sides], rows)
    kinds = {n: task.labels for folder in sides[0].seeds[0] for n, task in read_spec(folder).tasks.items()}
    found = [
        differences(
            {name: Paired(kinds[name], len(rows[name]), scorers[0][name], own[name]) for name in rows}
        )
        for own in scorers[1:]
    ]
    overall = [
        fmean(kinds[d.task].towards_overall(getattr(d, side)) for d in own if d.task)
        for own, side in [(found[0], "baseline"), *((own, "candidate") for own in found)]
    ]
    entries = list(map(_entry, sides, overall, speeds))
    return Comparison(compared, len(sides[0].seeds), entries, found, notes)


def _open(folder: Path, device: str) -> Predictor:
    return open_predictor(folder, "cpu" if read_spec(folder).export else device)


def _own(predictor: Predictor, rows: Rows) -> Rows:
    return {name: examples for name, examples in rows.items() if name in predictor.spec.tasks}


def _scorers(
    side: Side, rows: Rows, device: str, given: Sequence[str], notes: list[str]
) -> dict[str, list[Scorer]]:
    scorers: dict[str, list[Scorer]] = {name: [] for name in rows}
    for folder in (folder for models in side.seeds for folder in models):
        say(f"Scoring {side.name if len(side.seeds) == len(side.seeds[0]) == 1 else folder}.")
        predictor = _open(folder, device)
        scored = ModelRows.of(folder).score(predictor, _own(predictor, rows), given)
        for name, task in scored.scores["tasks"].items():
            scorers[name].append(predictor.spec.kinds[name].scorer(scored.outputs[name], rows[name].labels))
            if "trained_on" in task:
                notes.append(
                    f'{side.name} trained on {task["trained_on"]:,} of the {task["n"]:,} rows of "{name}". '
                    "For a fair comparison, give rows that no model has seen with --dev TASK=FILE."
                )
            elif task.get("out_of_fold"):
                notes.append(f'{side.name} is scored on its out-of-fold answers for "{name}".')
    return scorers


def _rows_per_second(sides: Sequence[Sequence[Predictor]], rows: Rows) -> list[float]:
    """The sides take turns, so that a machine whose speed drifts treats them alike."""

    def rate(predictors: Sequence[Predictor], count: int) -> float:
        inputs = [{name: own.sample(count).texts for name, own in _own(p, rows).items()} for p in predictors]
        started = time.perf_counter()
        for predictor, texts in zip(predictors, inputs, strict=True):
            predictor.run(texts)
        return sum(len(own) for texts in inputs for own in texts.values()) / (time.perf_counter() - started)

    sizes = [4, *[max(ROWS_TIMED // len(rows), 16)] * ROUNDS]  # the first warms up
    rounds = [[rate(side, size) for side in sides] for size in sizes][1:]
    return [round(median(own), 1) for own in zip(*rounds, strict=True)]


def _entry(side: Side, overall: float, speed: float) -> Entry:
    spec = read_spec(side.seeds[0][0])
    needed = (SPEC_FILE, TOKENIZER_FILE, GRAPH_FILE if spec.export else WEIGHTS_FILE)
    size = sum((folder / name).stat().st_size for folder in side.seeds[0] for name in needed)
    return Entry(
        side.name, spec.encoder, spec.shape.layers, has_seen_quora(spec.encoder), overall, size, speed
    )
