"""The same rows through each side of a comparison.

A difference is honest only on rows that no model learned, in classes that all of them have. The notes say
what was left out for that.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.compare.candidates import Candidate, column_of
from minbert.compare.comparison import Comparison, Entry, has_seen_quora
from minbert.compare.costs import bytes_needed, rows_per_second
from minbert.compare.differences import Difference, Paired, differences
from minbert.compare.forms import NO_ANSWER
from minbert.compare.parents import on_one_level
from minbert.compare.predictions import Mask, TaskPredictions
from minbert.config.schema import Column
from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import NO_RECORD
from minbert.evaluate.scores import in_words
from minbert.runtime.console import counted, say
from minbert.store.model import TaskSpec
from minbert.tasks.classes import label_key
from minbert.tasks.renames import Renames, names_in, renamed, with_names

Rows = Mapping[str, Examples]
Answers = dict[str, list[list[Any]]]  # for each task, each seed's label for each row
GIVE_ROWS = "Give each task a labelled file with --dev TASK=FILE."
_RENAME = "Say which names mean the same with --rename OLD=NEW."
_NO_SAMPLE = "Such rows are no fair sample, since people label what is hard, or what the old model got wrong."


class Side(NamedTuple):
    name: str
    seeds: Sequence[Sequence[Candidate]]  # for each, the models that between them do the tasks

    def doing(self, task: str) -> list[Candidate]:
        return [model for models in self.seeds for model in models if task in model.known.spec.tasks]


@dataclass(frozen=True)
class Setup:
    """Who is compared, and on what."""

    compared: Literal["models", "sharing"]
    sides: Sequence[Side]
    rows: Rows
    notes: list[str]
    columns: Sequence[Column] = ()  # of outside predictions, which come after the sides
    renames: Mapping[str, Renames] = field(default_factory=dict)  # the user's, by task
    # For each task, the keys of rows that people labelled after seeing one of the models answer them.
    chosen: Mapping[str, NDArray[np.int64]] = field(default_factory=dict)

    def task(self, name: str) -> TaskSpec:
        return self.sides[0].doing(name)[0].known.spec.tasks[name]

    def doing(self, task: str) -> list[Candidate]:
        return [model for side in self.sides for model in side.doing(task)]


def compare_sides(setup: Setup, most_rows: int | None, device: str) -> Comparison:
    sides, seeds = setup.sides, len(setup.sides[0].seeds)
    rows = {name: _new_rows(setup, name).sample(most_rows or len(setup.rows[name])) for name in setup.rows}
    answers = [_answers(side, rows, device) for side in sides]
    answers += [{n: [column_of(rows[n], column, setup.task(n))] for n in rows} for column in setup.columns]
    say("Timing the models in turn.")
    speeds = rows_per_second([[model.open(device) for model in side.seeds[0]] for side in sides], rows)
    tasks = {name: _in_common_terms(setup, name, rows[name], answers) for name in rows}
    scored = {name: _scored_rows(setup, name, tasks[name]) for name in rows}
    others = range(1, len(answers))
    found = [differences({n: _paired(tasks[n], scored[n], side, seeds) for n in rows}) for side in others]
    overall = [_overall(tasks, found[0], "baseline"), *(_overall(tasks, gaps, "candidate") for gaps in found)]
    entries = list(map(_entry, sides, overall, speeds))
    entries += map(Entry, map(str, setup.columns), overall[len(sides) :])
    changes = [
        [tasks[name].changes(name, side, scored[name]) for name in rows if setup.compared == "models"]
        for side in others
    ]
    notes = [*setup.notes, *_notes_on_models(setup, rows), *_notes_on_columns(setup, rows, answers)]
    return Comparison(setup.compared, seeds, entries, found, changes, notes)


def _new_rows(setup: Setup, name: str) -> Examples:
    """Those that no model has learned. If there are none, all, with a warning."""
    rows = setup.rows[name]
    by_side = {
        side.name: np.all([model.has_not_learned(name, rows) for model in side.doing(name)], axis=0)
        for side in setup.sides
    }
    is_new = np.all(list(by_side.values()), axis=0)
    for side, is_new_to_it in by_side.items():
        if count := int((~is_new_to_it).sum()):
            start = f'{side} trained on {count:,} of the {len(rows):,} rows of "{name}".'
            setup.notes.append(
                f"{start} They are left out."
                if is_new.any()
                else f"{start} No row is new to every model, so this comparison is not fair. {GIVE_ROWS}"
            )
    return rows.take(is_new) if is_new.any() else rows


def _answers(side: Side, rows: Rows, device: str) -> Answers:
    answers: Answers = {name: [] for name in rows}
    for model in (model for models in side.seeds for model in models):
        say(f"Scoring {side.name if len(side.seeds) == len(side.seeds[0]) == 1 else model.folder}.")
        predictor = model.open(device)
        for name in (name for name in rows if name in predictor.spec.tasks):
            answers[name].append(model.answers(predictor, name, rows[name]))
    return answers


def _in_common_terms(setup: Setup, name: str, rows: Examples, answers: Sequence[Answers]) -> TaskPredictions:
    kind, renames = setup.task(name).labels, setup.renames.get(name, {})
    levelled = on_one_level([model.ancestors(name) for model in setup.doing(name)])

    def with_renames(labels: Sequence[Any]) -> list[Any]:
        return [with_names(kind, levelled(label), lambda old: renamed(old, renames)) for label in labels]

    classes = [
        {label_key(renamed(old, renames)) for old in model.classes(name)} for model in setup.doing(name)
    ]
    apart = frozenset(set.union(*classes) - set.intersection(*classes))
    every = [with_renames(seed) for side in answers for seed in side[name]]
    return TaskPredictions(kind, replace(rows, labels=with_renames(rows.labels)), every, apart)


def _scored_rows(setup: Setup, name: str, task: TaskPredictions) -> Mask:
    """Those that the difference is measured on."""
    shared = task.shared_rows
    if not shared.any():
        raise MinbertError(f'No row of "{name}" has a class that every model has. {_RENAME}')
    if task.apart:
        which = (
            "Those are" if shared.all() else f"Their {counted(int((~shared).sum()), 'row is', 'rows are')}"
        )
        names = {label_key(x): x for model in setup.doing(name) for x in model.classes(name)}
        apart = quoted([names.get(key, key) for key in sorted(task.apart)])
        setup.notes.append(
            f'Not every model has the classes {apart} of "{name}". {which} left out '
            "of the scores, and listed apart."
        )
    chosen = shared & np.isin(task.rows.keys, setup.chosen.get(name, []))
    if not chosen.any():
        return shared
    if chosen.sum() == shared.sum():
        setup.notes.append(f'All the rows of "{name}" were labelled for an update. {_NO_SAMPLE}')
        return shared
    every = np.arange(chosen.sum())
    scores = []
    for number, side in enumerate(setup.sides):
        metrics = {metric: scorer(every) for metric, scorer in task.scorers(number, chosen).items()}
        scores.append(f"{side.name} {in_words(metrics, task.kind.metric)}")
    setup.notes.append(
        f'Left out of "{name}": {counted(len(every), "row")} labelled for an update ({", ".join(scores)}). '
        f"{_NO_SAMPLE} A score that includes them can fall while the model gets better."
    )
    if any(model.later and model.out_of_fold(name, task.rows).any() for model in setup.doing(name)):
        setup.notes.append(
            f'The gain on "{name}" errs low if the new rows were chosen by priority, since those are unlike '
            "the old rows that it is measured on. For the whole gain, compare with --dev TASK=FILE."
        )
    return shared & ~chosen


def _paired(task: TaskPredictions, among: Mask, side: int, seeds: int) -> Paired:
    before, after = ([task.scorers(s * seeds + seed, among) for seed in range(seeds)] for s in (0, side))
    by_metric = {metric: ([s[metric] for s in before], [s[metric] for s in after]) for metric in before[0]}
    groups = groups_of([task.rows.take(among)])[0]
    return Paired(task.kind, len(groups), *by_metric.pop(task.kind.metric), by_metric, groups)


def _overall(tasks: Mapping[str, TaskPredictions], found: Sequence[Difference], side: str) -> float:
    return fmean(tasks[gap.task].kind.towards_overall(getattr(gap, side)) for gap in found if gap.task)


def _notes_on_models(setup: Setup, rows: Rows) -> Iterator[str]:
    for side in setup.sides:
        for name, examples in rows.items():
            if count := int(side.doing(name)[0].out_of_fold(name, examples).sum()):
                yield (
                    f'{side.name} answers {count:,} of the {len(examples):,} rows of "{name}" out of fold: '
                    "each from a fit that left the row out."
                )
        if any(model.known.stored is None for model in side.seeds[0]):
            yield (
                f"{side.name} {NO_RECORD} If its files have changed or gone, it may have trained on these "
                "rows, which flatters it."
            )


def _notes_on_columns(setup: Setup, rows: Rows, answers: Sequence[Answers]) -> Iterator[str]:
    for column, outside in zip(setup.columns, answers[len(setup.sides) :], strict=True):
        ((name, (labels,)),) = outside.items()
        kind, renames = setup.task(name).labels, setup.renames.get(name, {})
        known = [*names_in(kind, rows[name].labels), *(x for m in setup.doing(name) for x in m.classes(name))]
        keys = {label_key(renamed(x, renames)) for x in known}
        if odd := [x for x in names_in(kind, labels) if label_key(renamed(x, renames)) not in keys]:
            shown = quoted(dict.fromkeys(x if x != NO_ANSWER else "(blank)" for x in odd), 5)
            yield (
                f'"{column}" has {counted(len(odd), "answer")} with no such class, counted as wrong: '
                f"{shown}. {_RENAME}"
            )


def _entry(side: Side, overall: float, speed: float) -> Entry:
    spec, size = side.seeds[0][0].known.spec, sum(map(bytes_needed, side.seeds[0]))
    return Entry(
        side.name, overall, spec.encoder, spec.shape.layers, has_seen_quora(spec.encoder), size, speed
    )
