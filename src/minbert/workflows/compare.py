"""`compare` of models: the same rows through each, with their size and speed.

A difference is honest only on rows that no model learned, in classes that all of them have. The notes say
what was left out for that.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import Column
from minbert.data.examples import Examples
from minbert.errors import MinbertError, quoted
from minbert.inference.model_rows import ModelRows
from minbert.inference.predictor import Predictor
from minbert.report.comparison import Comparison, Entry, has_seen_quora
from minbert.report.contest import NO_ANSWER, Contest
from minbert.report.differences import Paired, differences
from minbert.runtime.console import counted, say
from minbert.spec.lineage import Lineage, renames_of
from minbert.spec.model import ModelSpec
from minbert.spec.stored import GRAPH_FILE, SPEC_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from minbert.tasks.classes import Label, label_key
from minbert.tasks.renames import Renames, by_task, in_own_words, names_in, renamed, with_names
from minbert.workflows.contenders import Contender, column_of

ROWS_TIMED, ROUNDS = 192, 3  # of all tasks together
Rows = Mapping[str, Examples]
Guesses = dict[str, list[list[Any]]]  # for each task, each seed's label for each row
_GIVE_ROWS = "Give each task a labelled file with --dev TASK=FILE."


class Side(NamedTuple):
    name: str
    seeds: Sequence[Sequence[Contender]]  # for each, the models that between them do the tasks

    def doing(self, task: str) -> list[Contender]:
        return [own for models in self.seeds for own in models if task in own.known.spec.tasks]


@dataclass(frozen=True)
class Match:
    """Who is compared, and on what."""

    compared: Literal["models", "sharing"]
    sides: Sequence[Side]
    rows: Rows
    notes: list[str]
    columns: Sequence[Column] = ()  # of outside predictions, which come after the sides
    renames: Mapping[str, Renames] = field(default_factory=dict)  # the user's, by task
    # For each task, the keys of rows that people labelled after seeing one of the models answer them.
    chosen: Mapping[str, NDArray[np.int64]] = field(default_factory=dict)


def compare_models(
    models: Sequence[tuple[str, Path]],
    rows_of: ModelRows,
    files: Mapping[str, object],
    most_rows: int | None = None,
    device: str = "auto",
    encoding: str | None = None,
    *,
    columns: Sequence[Column] = (),
    renames: Mapping[Any, Label] | None = None,
) -> Comparison:
    """Each named folder against the first, on `files` or else the rows that `rows_of` was scored on.

    Where one model is an update of another, its own rows are taken, since they have the corrected labels.
    """
    lineages = [Lineage.of(folder) for _, folder in models]
    newest = max(lineages, key=lambda own: max(len(own.since(other)) for other in lineages))
    contenders = [
        Contender(folder, newest.since(own)) for (_, folder), own in zip(models, lineages, strict=True)
    ]
    if ancestors := [own for own in contenders if own.later]:
        rows_of = contenders[lineages.index(newest)].known
    shared, notes = _shared_tasks([own.known.spec for own in contenders], files, len(columns))
    rows = rows_of.dev_or_given(files, _GIVE_ROWS, shared, encoding)
    if not rows:
        raise MinbertError(f"The first model had no labelled rows to be scored on. {_GIVE_ROWS}")
    rows = {name: _in_terms_of(rows_of.spec, newest, name, own) for name, own in rows.items()}
    chosen = {name: _labelled_since(ancestors, name, rows[name]) for name in rows if name not in files}
    names = {
        name: [
            *names_in(rows_of.spec.kinds[name], own.labels),
            *(x for c in contenders for x in c.classes(name)),
        ]
        for name, own in rows.items()
    }
    for name in rows if renames else ():
        outside = (x for column in columns for x in column_of(rows[name], column, rows_of.spec.tasks[name]))
        names[name] += names_in(rows_of.spec.kinds[name], outside)
    sides = [Side(name, [[own]]) for (name, _), own in zip(models, contenders, strict=True)]
    match = Match("models", sides, rows, notes, columns, by_task(renames or {}, names), chosen)
    return compare_sides(match, most_rows, device)


def _shared_tasks(
    specs: Sequence[ModelSpec], files: Mapping[str, object], columns: int
) -> tuple[list[str], list[str]]:
    """The tasks to compare, and a note on any others."""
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
    if columns:
        if len(files or shared) > 1:
            raise MinbertError("--predictions are for one task. Name it and its table with --dev TASK=FILE.")
        return list(files or shared), []
    left_out = [name for name in names if name not in shared]
    note = f"Left out, since the models do not all have them alike: {quoted(left_out)}."
    return shared, [note] if left_out else []


def _alike(one: ModelSpec, other: ModelSpec, name: str) -> bool:
    forms = [(task.labels.kind, len(task.text)) for spec in (one, other) if (task := spec.tasks.get(name))]
    return len(forms) == 2 and forms[0] == forms[1]


def _in_terms_of(spec: ModelSpec, lineage: Lineage, name: str, rows: Examples) -> Examples:
    """A table may give classes by their positions, or by names that an update has done away with."""
    kind = spec.kinds[name]

    def current(own: Label) -> Label:
        is_known = not kind.unseen([kind.label_of(own)])  # type: ignore[union-attr]
        return own if is_known else renamed(own, *renames_of(lineage.updates, name))

    return replace(rows, labels=[with_names(kind, in_own_words(kind, own), current) for own in rows.labels])


def _labelled_since(ancestors: Sequence[Contender], name: str, rows: Examples) -> NDArray[np.int64]:
    records = [own.known.record.tasks.get(name) for own in ancestors]
    is_old = np.all([np.isin(rows.keys, own.scored if own else []) for own in records], axis=0)
    return rows.keys[~is_old] if ancestors else rows.keys[:0]


def compare_sides(match: Match, most_rows: int | None, device: str) -> Comparison:
    sides, notes = match.sides, match.notes
    rows = {name: _fair_rows(match, name).sample(most_rows or len(own)) for name, own in match.rows.items()}
    guesses = [_guesses(side, rows, device) for side in sides]
    for column in match.columns:
        guesses.append(
            {n: [column_of(own, column, sides[0].doing(n)[0].known.spec.tasks[n])] for n, own in rows.items()}
        )
    say("Timing the models in turn.")
    speeds = _rows_per_second([[own.open(device) for own in side.seeds[0]] for side in sides], rows)
    contests = {name: _contest(match, name, own, guesses) for name, own in rows.items()}
    scored = {name: _scored_rows(match, name, contest) for name, contest in contests.items()}
    seeds, candidates = len(sides[0].seeds), range(1, len(guesses))

    def paired(name: str, candidate: int) -> Paired:
        contest, among = contests[name], scored[name]
        before, after = (
            [contest.scorer(side * seeds + seed, among) for seed in range(seeds)] for side in (0, candidate)
        )
        return Paired(contest.kind, int(among.sum()), before, after)

    found = [differences({name: paired(name, candidate) for name in rows}) for candidate in candidates]
    overall = [
        fmean(contests[d.task].kind.towards_overall(getattr(d, side)) for d in own if d.task)
        for own, side in [(found[0], "baseline"), *((own, "candidate") for own in found)]
    ]
    entries = list(map(_entry, sides, overall, speeds))
    entries += [
        Entry(str(column), own) for column, own in zip(match.columns, overall[len(sides) :], strict=True)
    ]
    changes = [
        [contests[name].changes(name, candidate, scored[name]) for name in rows if match.compared == "models"]
        for candidate in candidates
    ]
    notes += _notes_on_answers(match, rows, guesses)
    return Comparison(match.compared, seeds, entries, found, changes, notes)


def _fair_rows(match: Match, name: str) -> Examples:
    """Those that no model has learned. If there are none, all, with a warning."""
    rows = match.rows[name]
    by_side = {
        s.name: np.all([own.is_fair(name, rows) for own in s.doing(name)], axis=0) for s in match.sides
    }
    is_fair = np.all(list(by_side.values()), axis=0)
    for side, own in by_side.items():
        if count := int((~own).sum()):
            start = f'{side} trained on {count:,} of the {len(rows):,} rows of "{name}".'
            match.notes.append(
                f"{start} They are left out."
                if is_fair.any()
                else f"{start} No row is new to every model, so this comparison is not fair. {_GIVE_ROWS}"
            )
    return rows.take(is_fair) if is_fair.any() else rows


def _guesses(side: Side, rows: Rows, device: str) -> Guesses:
    guesses: Guesses = {name: [] for name in rows}
    for model in (own for models in side.seeds for own in models):
        say(f"Scoring {side.name if len(side.seeds) == len(side.seeds[0]) == 1 else model.folder}.")
        predictor = model.open(device)
        for name, own in _own(predictor, rows).items():
            guesses[name].append(model.guesses(predictor, name, own))
    return guesses


def _contest(match: Match, name: str, rows: Examples, guesses: Sequence[Guesses]) -> Contest:
    models = [own for side in match.sides for own in side.doing(name)]
    kind, renames = models[0].known.spec.kinds[name], match.renames.get(name, {})

    def with_renames(labels: Sequence[Any]) -> list[Any]:
        return [with_names(kind, label, lambda own: renamed(own, renames)) for label in labels]

    classes = [{label_key(renamed(own, renames)) for own in model.classes(name)} for model in models]
    apart = frozenset(set.union(*classes) - set.intersection(*classes))
    every = [with_renames(seed) for side in guesses for seed in side[name]]
    return Contest(kind, replace(rows, labels=with_renames(rows.labels)), every, apart)


def _scored_rows(match: Match, name: str, contest: Contest) -> NDArray[np.bool_]:
    """Those that the difference is measured on."""
    shared, is_chosen = contest.shared_rows, np.isin(contest.rows.keys, match.chosen.get(name, []))
    if not shared.any():
        raise MinbertError(
            f'No row of "{name}" has a class that every model has. Say which are the same with --rename OLD=NEW.'
        )
    if contest.apart:
        which = "Those" if shared.all() else f"Their {counted(int((~shared).sum()), 'row')}"
        match.notes.append(
            f'Not every model has the classes {quoted(sorted(contest.apart))} of "{name}". {which} are left out '
            "of the scores, and listed apart."
        )
    chosen, flatters = (
        shared & is_chosen,
        "People tend to label what a model got wrong, which flatters its update.",
    )
    if not chosen.any():
        return shared
    if chosen.sum() == shared.sum():
        match.notes.append(f'All the rows of "{name}" were labelled for an update. {flatters}')
        return shared
    everything = np.arange(chosen.sum())
    scores = [
        f"{side.name} scores {contest.scorer(i, chosen)(everything):.3f}"
        for i, side in enumerate(match.sides)
    ]
    match.notes.append(
        f'Left out of "{name}": {counted(len(everything), "row")} labelled for an update, on which '
        f"{' and '.join(scores)}. {flatters}"
    )
    return shared & ~is_chosen


def _notes_on_answers(match: Match, rows: Rows, guesses: Sequence[Guesses]) -> Iterator[str]:
    for side in match.sides:
        if names := [n for n, own in rows.items() if any(m.out_of_fold(n, own).any() for m in side.doing(n))]:
            yield (
                f"{side.name} trained on its rows of {quoted(names)}, so it answers them out of fold: each "
                "from a fit that left the row out."
            )
        if any(own.known.stored is None for own in side.seeds[0]):
            yield (
                f"{side.name} is from minbert 1.0.0, which kept no record of its rows. If its files have "
                "changed or gone, it may have trained on these, which flatters it."
            )
    for column, own in zip(match.columns, guesses[len(match.sides) :], strict=True):
        ((name, (labels,)),) = own.items()
        kind, renames = match.sides[0].doing(name)[0].known.spec.kinds[name], match.renames.get(name, {})
        known = [
            *names_in(kind, rows[name].labels),
            *(x for s in match.sides for x in s.doing(name)[0].classes(name)),
        ]
        keys = {label_key(renamed(x, renames)) for x in known}
        if odd := [x for x in names_in(kind, labels) if label_key(renamed(x, renames)) not in keys]:
            shown = quoted(dict.fromkeys(x if x != NO_ANSWER else "(blank)" for x in odd), 5)
            yield (
                f'"{column}" has {counted(len(odd), "answer")} with no such class, counted as wrong: {shown}. '
                "Say what a name means with --rename OLD=NEW."
            )


def _own(predictor: Predictor, rows: Rows) -> Rows:
    return {name: examples for name, examples in rows.items() if name in predictor.spec.tasks}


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
    spec = side.seeds[0][0].known.spec
    needed = (SPEC_FILE, TOKENIZER_FILE, GRAPH_FILE if spec.export else WEIGHTS_FILE)
    size = sum((own.folder / name).stat().st_size for own in side.seeds[0] for name in needed)
    return Entry(
        side.name, overall, spec.encoder, spec.shape.layers, has_seen_quora(spec.encoder), size, speed
    )
