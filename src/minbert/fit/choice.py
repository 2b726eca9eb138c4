"""Whether to fine-tune, and how many folds of it to pay for. Both follow from held-out answers."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from minbert.evaluate.scores import resampled_overall
from minbert.fit.calibration import HeldOut, fitted_to, held_out
from minbert.fit.fine_tuning import TRIAL_STEPS, FineTuning, Tuned
from minbert.fit.frozen_heads import FrozenHeads
from minbert.fit.held_out import SAMPLE_ROWS, CrossValidation, Folds
from minbert.fit.reviews import TrialDistances
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.tasks.resampling import Floats, Gain

LITTLE_TO_GAIN = 0.99
CLEARLY = 1.5  # standard errors
GAIN_THAT_SHOWS = 0.03  # in a reported score
WORTH_A_LONG_RUN = 0.025  # the least that a hopeful estimate of the gain must be
GAIN_OF_A_WHOLE_RUN = 0.05  # the share of the errors that a whole run is hoped to remove beyond its trial
ROWS_FOR_A_SCORE = 180  # where the heads' answers cannot stand in for those of fine-tuning
# Tokens that the folds may train on: to score on more rows, and at the very most.
TOKENS_FOR_A_SCORE, MOST_TOKENS = 150_000, 2_000_000


class Choice(NamedTuple):
    way: Literal["heads", "encoder"]
    reason: str


class Chooser:
    def __init__(self, plan: Plan, heads: FrozenHeads, tuning: FineTuning) -> None:
        self.plan, self.heads, self.tuning = plan, heads, tuning
        self.distances = TrialDistances()
        self._last_trial: Network | None = None
        self._of_heads = CrossValidation(heads, Folds.of_corpus(plan, plan.fitted))
        self._of_tuning = CrossValidation(tuning, Folds.of_corpus(plan, plan.looped))
        self._were_compared = False

    def choose(self) -> Choice:
        plan = self.plan
        if not plan.corpus.labelled:
            return Choice("heads", "there are descriptions, and no labelled rows")
        if plan.settings.tune != "auto":
            return Choice(plan.settings.tune, "the config asks for that")
        if not plan.heads_suffice:
            return Choice(
                "encoder", "spans, pairs that are read as one sequence, and heads of other types need it"
            )
        if not plan.corpus.folds:
            sample = Folds.of_sample(plan, self.heads.affordable(plan.corpus.labelled, 0.3, SAMPLE_ROWS))
            self._of_heads = CrossValidation(self.heads, sample)
            self._of_tuning = CrossValidation(self.tuning, sample)
        return self._compared()

    def held_out(self, way: str) -> dict[str, HeldOut]:
        """Of the cross-validated tasks. Where they are about as good, the heads answer the untried folds."""
        if not self.plan.corpus.folds:
            return {}
        heads, tuned, looped = self._of_heads, self._of_tuning, self.plan.looped
        if way == "heads" and self.plan.settings.tune != "heads":
            looped = []
        while looped and not (self._were_compared and tuned.done) and self._another_fold_pays():
            self._try_a_fold()
        sources = dict.fromkeys(tuned.done, tuned)
        if self._were_compared:
            if way == "heads" or not tuned.done or not self._gain_shows():
                sources = dict.fromkeys(heads.done, heads) | (sources if way == "encoder" else {})
            # The other folds choose for each fold, so that choosing does not flatter the score.
            for fold in tuned.done if len(tuned.done) > 1 else ():
                sources[fold] = tuned if self._tuning_wins(set(tuned.done) - {fold}) else heads
        found = {name: held_out(name, tuned, sources) for name in tuned.folds.tasks if name in looped}
        for name in (name for name in heads.folds.tasks if name not in looped):
            heads.run_all()
            found[name] = held_out(
                name, heads, sources if self._were_compared else dict.fromkeys(heads.done, heads)
            )
        return {name: answers for name, answers in found.items() if answers}

    def trial_to_continue(self) -> Network | None:
        """It is handed over, or let go: a long run has better uses for the memory."""
        trial, self._last_trial = self._last_trial, None
        settings = self.plan.settings
        return (
            trial if self._were_compared and self.plan.corpus.folds and settings.continues_a_trial else None
        )

    def _compared(self) -> Choice:
        heads, tuned = self._of_heads, self._of_tuning
        if not heads.remaining:
            return Choice("heads", "there are too few rows to try fine-tuning on")
        self._were_compared = True
        for fold in heads.remaining if self.plan.corpus.folds else heads.remaining[:1]:
            heads.run(fold)
        if (best := self._scores(heads, heads.done)[0]) >= LITTLE_TO_GAIN:
            return Choice("heads", f"they scored {best:.3f} on held-out rows, which leaves little to gain")
        while self.tuning.budget.left() != 0 and self._another_fold_pays():
            self._try_a_fold()
        if not tuned.done:
            return Choice("heads", "no time was left to try fine-tuning")
        before, gain = self._gain(tuned.done)
        rows = sum(map(len, tuned.rows(tuned.done).values()))
        after = before + gain.value
        found = f"on {rows:,} held-out rows the heads scored {before:.3f}, and fine-tuning {after:.3f}"
        if not self._tuning_wins(tuned.done):
            return Choice("heads", found)
        return Choice(
            "encoder", found if gain.value > gain.error else f"{found}, which is too close to rule it out"
        )

    def _tuning_wins(self, folds: Collection[int]) -> bool:
        """Fine-tuning from fitted heads seldom hurts, so it is chosen unless the rows speak against it."""
        before, gain = self._gain(folds)
        if self.plan.corpus.folds:
            return gain.value + CLEARLY * gain.error > 0
        return gain.value + gain.error + GAIN_OF_A_WHOLE_RUN * (1 - before) > WORTH_A_LONG_RUN

    def _gain_shows(self) -> bool:
        gain = self._gain(self._of_tuning.done)[1]
        return gain.value > max(gain.error, GAIN_THAT_SHOWS)

    def _another_fold_pays(self) -> bool:
        tuned = self._of_tuning
        if not tuned.remaining or not tuned.done:
            return bool(tuned.remaining)
        if self.plan.settings.tune == "encoder":
            return True
        with_one_more = (len(tuned.done) + 1) / len(tuned.done)
        steps, tokens = self.tuning.steps * with_one_more, self.tuning.tokens * with_one_more
        if not self.plan.corpus.folds or tokens > MOST_TOKENS:
            return False
        if steps <= TRIAL_STEPS:
            return True
        if any(task.needs_every_fold for task in tuned.folds.tasks.values()):
            return not self._were_compared or self._tuning_wins(tuned.done)
        heads_stand_in = self._were_compared and not self._gain_shows()
        return not heads_stand_in and tuned.fewest_rows < ROWS_FOR_A_SCORE and tokens <= TOKENS_FOR_A_SCORE

    def _try_a_fold(self) -> None:
        tuned, self._last_trial = self._of_tuning, None  # two networks at once would be one too many
        fold = tuned.remaining[0]
        trial = tuned.run(fold)
        assert isinstance(trial, Tuned)
        self._last_trial = trial.features.network
        for name, rows in tuned.rows([fold]).items() if self.plan.corpus.folds else ():
            if tuned.folds.tasks[name].config.target_precision:
                self.distances.add(name, self.heads.features, trial.features, rows)

    def _gain(self, folds: Collection[int]) -> tuple[float, Gain]:
        """The heads' overall score on these folds, and what fine-tuning adds to it."""
        before = self._scores(self._of_heads, folds)
        return float(before[0]), Gain.between(before, self._scores(self._of_tuning, folds))

    def _scores(self, validation: CrossValidation, folds: Collection[int]) -> Floats:
        answers = {
            name: found for name in validation.folds.tasks if (found := validation.answers(name, folds))
        }
        return resampled_overall(
            {name: fitted_to(validation.folds.tasks[name].kind, found) for name, found in answers.items()},
            {name: found.outputs for name, found in answers.items()},
            {name: found.rows for name, found in answers.items()},
        )
