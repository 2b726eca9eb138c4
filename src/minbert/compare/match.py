"""The same rows through each side of a comparison, with the sides' size and speed.

A difference is honest only on rows that no model learned, in classes that all of them have. The notes say
what was left out for that.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.compare.comparison import Comparison, Entry, has_seen_quora
from minbert.compare.contenders import Contender, column_of
from minbert.compare.contest import NO_ANSWER, Contest
from minbert.compare.differences import Paired, differences
from minbert.config.schema import Column
from minbert.data.examples import Examples
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import NO_RECORD
from minbert.predict.predictor import Predictor
from minbert.runtime.console import counted, say
from minbert.store.stored import GRAPH_FILE, SPEC_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from minbert.tasks.classes import label_key
from minbert.tasks.renames import Renames, names_in, renamed, with_names

ROWS_TIMED, ROUNDS = 192, 3  # of all tasks together
Rows = Mapping[str, Examples]
Guesses = dict[str, list[list[Any]]]  # for each task, each seed's label for each row
GIVE_ROWS = "Give each task a labelled file with --dev TASK=FILE."
_RENAME = "Say which names mean the same with --rename OLD=NEW."
_NO_SAMPLE = "Such rows are no fair sample, since people label what is hard, or what the old model got wrong."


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
                else f"{start} No row is new to every model, so this comparison is not fair. {GIVE_ROWS}"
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
        raise MinbertError(f'No row of "{name}" has a class that every model has. {_RENAME}')
    if contest.apart:
        which = (
            "Those are" if shared.all() else f"Their {counted(int((~shared).sum()), 'row is', 'rows are')}"
        )
        match.notes.append(
            f'Not every model has the classes {quoted(sorted(contest.apart))} of "{name}". {which} left out '
            "of the scores, and listed apart."
        )
    chosen = shared & is_chosen
    if not chosen.any():
        return shared
    if chosen.sum() == shared.sum():
        match.notes.append(f'All the rows of "{name}" were labelled for an update. {_NO_SAMPLE}')
        return shared
    every = np.arange(chosen.sum())
    scores = [f"{own.name} {contest.scorer(i, chosen)(every):.3f}" for i, own in enumerate(match.sides)]
    match.notes.append(
        f'Left out of "{name}": {counted(len(every), "row")} labelled for an update ({", ".join(scores)}). '
        f"{_NO_SAMPLE} A score that includes them can fall while the model gets better."
    )
    if any(
        own.later and own.out_of_fold(name, contest.rows).any() for s in match.sides for own in s.doing(name)
    ):
        match.notes.append(
            f'The gain on "{name}" errs low if the new rows were chosen by priority, since those are unlike '
            "the old rows that it is measured on. For the whole gain, compare with --dev TASK=FILE."
        )
    return shared & ~is_chosen


def _notes_on_answers(match: Match, rows: Rows, guesses: Sequence[Guesses]) -> Iterator[str]:
    for side in match.sides:
        for name, own in rows.items():
            if count := int(side.doing(name)[0].out_of_fold(name, own).sum()):
                yield (
                    f'{side.name} answers {count:,} of the {len(own):,} rows of "{name}" out of fold: each '
                    "from a fit that left the row out."
                )
        if any(own.known.stored is None for own in side.seeds[0]):
            yield (
                f"{side.name} {NO_RECORD} If its files have changed or gone, it may have trained on these "
                "rows, which flatters it."
            )
    for column, outside in zip(match.columns, guesses[len(match.sides) :], strict=True):
        ((name, (labels,)),) = outside.items()
        kind, renames = match.sides[0].doing(name)[0].known.spec.kinds[name], match.renames.get(name, {})
        known = [
            *names_in(kind, rows[name].labels),
            *(x for s in match.sides for x in s.doing(name)[0].classes(name)),
        ]
        keys = {label_key(renamed(x, renames)) for x in known}
        if odd := [x for x in names_in(kind, labels) if label_key(renamed(x, renames)) not in keys]:
            shown = quoted(dict.fromkeys(x if x != NO_ANSWER else "(blank)" for x in odd), 5)
            yield (
                f'"{column}" has {counted(len(odd), "answer")} with no such class, counted as wrong: '
                f"{shown}. {_RENAME}"
            )


def _own(predictor: Predictor, rows: Rows) -> Rows:
    return {name: examples for name, examples in rows.items() if name in predictor.spec.tasks}


def _rows_per_second(sides: Sequence[Sequence[Predictor]], rows: Rows) -> list[float]:
    """The sides take turns, so that a machine whose speed drifts treats them alike."""

    def rate(predictors: Sequence[Predictor], count: int) -> float:
        # Without extra columns, which the sides may not share and which cost little.
        inputs = [
            {name: list(map(tuple, own.sample(count).texts)) for name, own in _own(p, rows).items()}
            for p in predictors
        ]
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
