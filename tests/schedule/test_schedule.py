"""The clock, the samplers and the weightings, against sequences worked out on paper."""

from collections import Counter
from itertools import groupby

import numpy as np
import pytest
import torch

from minbert.config import TrainConfig
from minbert.config.files import read_draft
from minbert.config.schema import WeightingConfig
from minbert.schedule.clock import Clock, Moment
from minbert.schedule.samplers import SAMPLERS
from minbert.schedule.weighting import WEIGHTINGS


def moments(config, steps_per_epoch=10):
    clock = Clock(config, steps_per_epoch)
    while (moment := clock.now()).progress < 1:
        yield moment
        clock.step += 1
        clock.seconds += 0.5


def draws(config, **sizes):
    rows = {task: (number << 40) + np.arange(size) for number, (task, size) in enumerate(sizes.items())}
    sampler = SAMPLERS[config.sampler.type](config, rows)
    found = map(sampler.draw, moments(config, sampler.steps_per_epoch))
    return [{task: pick.rows.tolist() for task, pick in draw.items()} for draw in found]


def rows_of(steps, task):
    return [row for step in steps for row in step.get(task, ())]


def test_the_rate_warms_up_and_decays():
    rates = [moment.rate_factor for moment in moments(TrainConfig(steps=10, warmup=0.2))]
    assert rates == pytest.approx([1 / 4, 3 / 4, *(n / 16 for n in range(15, 0, -2))])


@pytest.mark.parametrize("budget", [{"steps": 20}, {"epochs": 2}, {"time": "10s"}])
def test_every_budget_gives_the_same_progress(budget):
    progress = [moment.progress for moment in moments(TrainConfig(**budget))]
    assert progress[1:] == pytest.approx([(step + 0.5) / 20 for step in range(1, 20)])


@pytest.mark.parametrize(
    ("budget", "length"), [({}, 10), ({"train.steps": 36}, 3), ({"train.time": "12s"}, 2)]
)
def test_a_shortened_paper_run_keeps_its_twelve_epochs(budget, length):
    found = [
        (int(m.epoch), m.rate_factor)
        for m in moments(read_draft("paper-m2").updated(budget).validate().train)
    ]
    assert found == [(epoch, 1 if epoch < 10 else 0.1) for epoch in range(12) for _ in range(length)]


def test_method_1_goes_through_the_first_rows_of_one_task_and_then_the_next():
    config = TrainConfig(epochs=2, batch_size=4, sampler={"type": "sequential", "max_rows": 10})
    steps = draws(config, a=50, b=6)
    sizes = [(task, len(rows)) for step in steps for task, rows in step.items()]
    assert sizes == [("a", 4), ("a", 4), ("a", 2), ("b", 4), ("b", 2)] * 2
    first, second = rows_of(steps[:5], "a"), rows_of(steps[5:], "a")
    assert sorted(first) == sorted(second) == list(range(10)) and first != second


@pytest.mark.parametrize("steps", [36, 50, 500])
def test_a_shortened_method_1_has_every_task_in_each_epoch(steps):
    config = read_draft("paper-m1-cosine").updated({"train.steps": steps}).validate().train
    turns = [task for task, _ in groupby(next(iter(step)) for step in draws(config, a=9000, b=99000, c=6000))]
    assert turns == ["a", "b", "c"] * 12


def test_method_2_passes_once_over_the_largest_set_while_the_others_cycle():
    steps = draws(TrainConfig(epochs=1, batch_size=4, sampler={"type": "cycling"}), a=24, b=8)
    assert [{task: len(rows) for task, rows in step.items()} for step in steps] == [{"a": 4, "b": 4}] * 6
    assert sorted(rows_of(steps, "a")) == list(range(24))
    assert [sorted(rows_of(steps[i : i + 2], "b")) for i in (0, 2, 4)] == [list(range(8))] * 3


def test_annealing_moves_from_the_sets_sizes_to_an_even_mix():
    config = TrainConfig(steps=2000, batch_size=10, sampler={"start_power": 1, "end_power": 0})
    steps = draws(config, a=900, b=100)
    assert {sum(map(len, step.values())) for step in steps} == {10}
    shares = [len(rows_of(steps[start : start + 20], "a")) / 200 for start in (0, 990, 1980)]
    assert shares == pytest.approx([0.9, 30 / 40, 0.5], abs=0.011)
    assert np.ptp(list(Counter(rows_of(steps, "b")).values())) <= 1


def test_tasks_of_one_table_get_the_same_rows():
    config = TrainConfig(steps=5, batch_size=4)
    sampler = SAMPLERS["annealed"](config, {"all": np.arange(20), "even": np.arange(0, 20, 2)})
    for draw in map(sampler.draw, moments(config)):
        even = (2 * draw["even"].rows).tolist() if "even" in draw else []
        assert even == [row for row in draw["all"].rows if row % 2 == 0]


def weights(losses, steps_per_epoch=1, **settings):
    config, found = WeightingConfig(**settings), []
    weighting = WEIGHTINGS[config.type](config)
    for step, loss in enumerate(losses):
        found.append(float(weighting.weight(Moment(step, 0, (step + 0.5) / steps_per_epoch, 0, 1))))
        weighting.observe(torch.tensor(float(loss)))
        state, weighting = weighting.state(), WEIGHTINGS[config.type](config)
        weighting.restore(state, torch.device("cpu"))
    return found


def test_the_weightings():
    assert weights([2, 4, 1], type="fixed") == [1, 1, 1]
    assert weights([2, 4, 1, 8, 1], type="inverse_max") == [1, 1 / 2, 1 / 4, 1 / 4, 1 / 8]
    by_steps = weights([8, 4, 2, 1, 3, 2, 9], type="inverse_recent", window=2, period=3, unit="steps")
    assert by_steps == pytest.approx([1, 1 / 8, 1 / 8, 1 / 3, 1 / 3, 1 / 3, 1 / 2.5])
    by_epochs = weights([8, 4, 3, 1, 1, 1, 2, 4, 5], 2, type="inverse_recent", window=2, period=2)
    assert by_epochs == pytest.approx([1, *[1 / 8] * 3, *[1 / 4] * 4, 1 / 2])
