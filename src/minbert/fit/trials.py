"""Trying the two ways on folds of the training rows: to choose between them, and to score small data.

Dev rows take no part, so choosing cannot flatter a dev score. An out-of-fold score is kept honest by letting
the other folds choose the way, and the thresholds, for each fold.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minbert.corpus.corpus import Corpus, assign_folds
from minbert.data.examples import Examples
from minbert.data.repeats import NO_KEYS
from minbert.data.splits import NO_FOLD
from minbert.evaluate.scores import resampled_overall
from minbert.finetune.callbacks import Attachments
from minbert.finetune.scoring import run_shared
from minbert.fit.reviews import embedder
from minbert.fit.ways import Way, Ways
from minbert.heads.fitter import Heads, head_outputs
from minbert.heads.vectors import KeptVectors
from minbert.review.centres import Centres, Distances
from minbert.runtime.console import say
from minbert.tasks import AnyKind
from minbert.tasks.kind import Outputs
from minbert.tasks.resampling import Floats, Gain

# A run that is not cross-validated gets one trial: on a sample, with one of so many folds held out.
TRIAL_ROWS, TRIAL_FOLDS, TRIAL_STEPS = 4000, 4, 100
MOST_TOKENS_IN_FOLDS = 2_000_000  # long texts make a few steps costly
LITTLE_TO_GAIN = 0.99
GAIN_THAT_SHOWS = 0.03  # in a reported score
WORTH_A_LONG_RUN = 0.025  # the least that a hopeful estimate of the gain must be
GAIN_OF_A_WHOLE_RUN = 0.05  # the share of the errors that a whole run is hoped to remove beyond its trial


class Choice(NamedTuple):
    way: Way
    reason: str


class HeldOut(NamedTuple):
    """A task's training rows, each with the outputs of a model that did not train on it."""

    rows: Examples
    outputs: Outputs
    kind: AnyKind  # tuned and calibrated on them
    distances: Distances  # for novelty, where trials changed the encoder


class Trials:
    def __init__(self, ways: Ways) -> None:
        self.ways, self.plan = ways, ways.plan
        self.tasks, self.folds = self.plan.corpus.labelled, self.plan.corpus.folds
        self.is_cross_validated = bool(self.folds)
        if not self.is_cross_validated:
            samples = {name: replace(t, train=t.train.sample(TRIAL_ROWS)) for name, t in self.tasks.items()}
            self.tasks = ways.affordable(samples, 0.3)
            self.folds = assign_folds(
                self.tasks, TRIAL_FOLDS, self.plan.settings.seed_of_splits, self.plan.seen
            )
        every = sorted({fold for own in self.folds.values() for fold in own.tolist()} - {NO_FOLD})
        self.numbers = every if self.is_cross_validated else every[:1]
        self.outputs: dict[Way, dict[str, Outputs]] = {
            way: {n: t.kind.no_outputs(len(t.train)) for n, t in self.tasks.items()}
            for way in ("heads", "encoder")
        }
        self.tried: dict[Way, list[int]] = {"heads": [], "encoder": []}
        self._heads: dict[int, Heads] = {}
        self._steps_spent = self._tokens_spent = 0
        self._distances: dict[str, Distances] = defaultdict(dict)

    def choose(self) -> Choice:
        if not self.numbers:
            return Choice("heads", "there are too few rows to try fine-tuning on")
        for fold in self.numbers:
            self._try("heads", fold)
        if (best := self._scores("heads", self.numbers)[0]) >= LITTLE_TO_GAIN:
            return Choice("heads", f"they scored {best:.3f} on held-out rows, which leaves little to gain")
        for fold in self.numbers:
            if self.ways.seconds_left() == 0 or not self._another_fold_is_worthwhile():
                break
            self._try("encoder", fold)
        if not (tried := self.tried["encoder"]):
            return Choice("heads", "no time was left to try fine-tuning")
        heads, gain = self._gain(tried)
        rows, tuned = sum(map(len, self._rows(tried).values())), heads + gain.value
        found = f"on {rows:,} held-out rows the heads scored {heads:.3f}, and fine-tuning {tuned:.3f}"
        if self._better_way(tried) == "heads":
            return Choice("heads", found)
        return Choice(
            "encoder", found if gain.value > gain.error else f"{found}, which is too close to rule it out"
        )

    def _better_way(self, folds: Sequence[int]) -> Way:
        """Fine-tuning from fitted heads seldom hurts, so it is chosen unless the rows speak against it."""
        heads, gain = self._gain(folds)
        hopeful = gain.value + gain.error
        if self.is_cross_validated:
            return "encoder" if hopeful > 0 else "heads"
        return "encoder" if hopeful + GAIN_OF_A_WHOLE_RUN * (1 - heads) > WORTH_A_LONG_RUN else "heads"

    def _another_fold_is_worthwhile(self) -> bool:
        """While trials are cheap, or the ways differ so much that the heads' answers cannot stand in."""
        tried = self.tried["encoder"]
        if not tried:
            return True
        with_one_more = (len(tried) + 1) / len(tried)
        if self._tokens_spent * with_one_more > MOST_TOKENS_IN_FOLDS:
            return False
        if self._steps_spent * with_one_more <= TRIAL_STEPS:
            return True
        gain = self._gain(tried)[1]
        return gain.value > max(gain.error, GAIN_THAT_SHOWS)

    def held_out(self, way: Way) -> dict[str, HeldOut]:
        """Where `choose` left a fold without fine-tuning, the heads' answers stand in, which errs low."""
        if not self.tried[way] or any(task.kind.tunes for task in self.tasks.values()):
            for fold in self.numbers:  # thresholds need all the rows that they can get
                self._try(way, fold)
        compared = [fold for fold in self.tried["heads"] if fold in self.tried["encoder"]]
        way_of: dict[int, Way] = {fold: way if fold in self.tried[way] else "heads" for fold in self.numbers}
        for fold in compared if len(compared) > 1 else ():
            way_of[fold] = self._better_way([other for other in compared if other != fold])
        return {name: self._held_out(name, way, way_of) for name in self.tasks}

    def _held_out(self, name: str, way: Way, way_of: Mapping[int, Way]) -> HeldOut:
        kind, outputs = self._fitted(name, way, self.tried[way]), self.outputs[way][name].copy()
        for fold, own_way in way_of.items():
            here = self.folds[name] == fold
            fitted = self._fitted(name, own_way, [other for other in self.tried[own_way] if other != fold])
            outputs[here] = kind.restated(self.outputs[own_way][name][here], fitted)  # type: ignore[arg-type]
        is_held_out = self.plan.corpus.is_scored(name)
        distances = self._distances[name] if way == "encoder" else {}
        return HeldOut(self.tasks[name].train.take(is_held_out), outputs[is_held_out], kind, distances)

    def _fitted(self, name: str, way: Way, folds: Sequence[int]) -> AnyKind:
        task, here = self.tasks[name], np.isin(self.folds[name], folds)
        if not here.any():
            return task.kind
        outputs, labels = self.outputs[way][name][here], task.train.take(here).labels
        return task.kind.tuned(outputs, labels).calibrated(outputs, labels)

    def _rows(self, folds: Iterable[int]) -> dict[str, Examples]:
        rows = {
            name: task.train.take(np.isin(self.folds[name], list(folds))) for name, task in self.tasks.items()
        }
        return {name: own for name, own in rows.items() if own}

    def _scores(self, way: Way, folds: Sequence[int]) -> Floats:
        rows = self._rows(folds)
        outputs = {name: self.outputs[way][name][np.isin(self.folds[name], folds)] for name in rows}
        return resampled_overall({name: self._fitted(name, way, folds) for name in rows}, outputs, rows)

    def _gain(self, folds: Sequence[int]) -> tuple[float, Gain]:
        """The heads' overall score on these folds, and what fine-tuning adds to it."""
        heads = self._scores("heads", folds)
        return float(heads[0]), Gain.between(heads, self._scores("encoder", folds))

    def _try(self, way: Way, fold: int) -> None:
        if fold in self.tried[way]:
            return
        ways, rows = self.ways, self._rows([fold])
        tasks = {
            name: replace(task.with_train(self.folds[name] != fold), dev=task.dev.take(NO_KEYS))
            for name, task in self.tasks.items()
        }
        if fold not in self._heads and self.plan.fitted:
            self._heads[fold] = ways.heads({name: tasks[name] for name in self.plan.fitted})
        heads = self._heads.get(fold, {})
        if way == "heads" and self.plan.heads_suffice:
            with ways.timed():
                outputs = head_outputs(ways.vectors, heads, rows)
        else:
            outputs = self._fine_tuned(Corpus(tasks, []), heads, rows, self.numbers.index(fold))
        for name, own in outputs.items():
            self.outputs[way][name][self.folds[name] == fold] = own
        self.tried[way].append(fold)

    def _fine_tuned(
        self, corpus: Corpus, heads: Heads, rows: Mapping[str, Examples], done: int
    ) -> dict[str, Outputs]:
        steps = self.plan.total_steps
        if self.is_cross_validated:
            say(f"Fine-tuning without fold {done + 1} of {len(self.numbers)}, to score on it.")
            if steps:  # as many passes over the rows as the final run makes
                steps = max(round(steps * _size(corpus) / _size(self.plan.corpus)), 1)
            share_of_time = 1 / (len(self.numbers) - done + 1)
        else:
            say("Trying whether fine-tuning pays.")
            steps, share_of_time = min(steps or TRIAL_STEPS, TRIAL_STEPS), 0.2
        settings = self.plan.settings.changed(steps=steps, conflict_every=None)
        plan = replace(self.plan, corpus=corpus, settings=settings, teaching=None)
        loop = self.ways.fine_tuning(plan, heads, Attachments(self.ways.processes), share_of_time)
        with self.ways.timed():
            loop.run()
            self._steps_spent += loop.clock.step
            self._tokens_spent += loop.tally.tokens
            if self.is_cross_validated:
                self._note_distances(KeptVectors(plan, loop.learner.network, self.ways.processes), rows)
            texts = {name: own.texts for name, own in rows.items()}
            return run_shared(plan, loop.learner.network, self.ways.processes, texts)

    def _note_distances(self, vectors: KeptVectors, held_out: Mapping[str, Examples]) -> None:
        for name, task in vectors.plan.corpus.tasks.items():
            if task.config.target_precision and task.train and name in held_out:
                centres = Centres(embedder(vectors, name), task.kind, task.train)
                self._distances[name] |= centres.distances_of(held_out[name])


def _size(corpus: Corpus) -> int:
    return sum(len(task.train) for task in corpus.tasks.values())
