import math
import statistics

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from toy import HEADS, journal, toy_learner, toy_plan, weights

import minbert
from minbert.config import HeadConfig
from minbert.model.features import PAIR_FEATURES, TEXT_FEATURES
from minbert.model.heads import Head
from minbert.model.losses import LOSSES
from minbert.text.packing import make_batches

EACH_HEAD = pytest.mark.parametrize(("task", "head"), HEADS.values(), ids=HEADS)


@EACH_HEAD
def test_every_head_trains(toy, tmp_path, task, head):
    config, changes = toy([task], steps=100), {f"tasks.{task}.head": head}
    model = minbert.train(config, tmp_path / "model", set=changes)
    losses = [record["loss"][task] for record in journal(model.folder)]
    assert np.mean(losses[-10:]) < 0.6 * np.mean(losses[:5])
    before, after = toy_learner(config, changes).network.state_dict(), weights(model.folder)
    assert all(key.startswith("encoder.embeddings") for key in before if torch.equal(before[key], after[key]))


@EACH_HEAD
@torch.no_grad()
def test_a_rows_output_does_not_depend_on_its_batch_mates(toy, task, head):
    learner = toy_learner(toy([task]), {f"tasks.{task}.head": head})
    texts = learner.plan.tasks[task].dev.texts[:9]
    texts += [("",) * len(texts[0]), ("very " * 99,) * len(texts[0])]

    def outputs(rows):
        (batch,) = make_batches(
            learner.plan.tokenizer, {task: rows}, apart=learner.plan.spec.apart, max_tokens=9999
        )
        return learner.network.eval()(batch)[task][np.argsort(batch.rows[task])]

    assert_close(outputs(texts), torch.cat([outputs([row]) for row in texts]), atol=1e-4, rtol=0)


def test_the_features_of_a_text():
    states = torch.tensor([[[1.0, -2.0], [3.0, 6.0], [99.0, 99.0]]])
    found = {name: f(states, torch.tensor([[True, True, False]])).item() for name, f in TEXT_FEATURES.items()}
    expected = {"length": 2, "token_mean": 2, "token_max": 6, "token_std": statistics.stdev([1, -2, 3, 6])}
    assert found == pytest.approx(expected)


def test_the_features_of_a_pair():
    found = {
        name: feature(torch.tensor([[3.0, -4.0, 12.0]])).item() for name, feature in PAIR_FEATURES.items()
    }
    spread = statistics.stdev([3, -4, 12])
    expected = {"diff_norm": 13, "diff_mean": 11 / 3, "diff_std": spread, "diff_min": 3, "diff_max": 12}
    assert found == pytest.approx(expected)


def test_a_cosine_head_gives_a_scaled_cosine():
    head = Head(HeadConfig(type="cosine", scale=5), hidden=2, outputs=1, dropout=0.5)
    assert head(torch.tensor([[[1.0, 0.0], [2.0, 2.0]]])).item() == pytest.approx(5 / math.sqrt(2))


def test_one_logit_is_trained_by_binary_cross_entropy():
    head = Head(HeadConfig(single_logit=True), hidden=4, outputs=2, dropout=0)
    states, targets = torch.randn(3, 1, 4), torch.tensor([0, 1, 1])
    loss = LOSSES["softmax"](head(states), targets, None)
    logits = head.scorer(states[:, 0])[:, 0]
    assert_close(loss, F.binary_cross_entropy_with_logits(logits, targets.float(), reduction="sum"))


def test_the_papers_heads_have_the_papers_sizes(toy):
    recipe = minbert.config.files.read_draft("paper-m2").validate().tasks
    changes = {"tasks.mood.head": recipe["sentiment"].head, "tasks.dear.head": recipe["paraphrase"].head}
    heads = toy_learner(toy(["mood", "dear"]), changes).network.heads
    shapes = [[tuple(p.shape) for p in head.parameters() if p.ndim == 2] for head in heads]
    assert shapes == [[(64, 32 + 4), (3, 64)], [(64, 2 * 32 + 3), (1, 64)]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tasks.mood.head.type": "cosine"}, "a cosine head compares two texts"),
        ({"tasks.mood.head.single_logit": True}, "needs two classes"),
        ({"tasks.mood.head.features": ["diff_norm"]}, "features must be among length"),
        ({"encoder_layers": 3}, "has only 2"),
        ({"train.freeze_layers": 3}, "the encoder has 2"),
        ({"train.max_length": 512}, "reads at most 160"),
        ({"train.conflict_every": 1}, "needs at least two"),
        ({"train.steps": True}, "give a number, not true"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(toy, changes, message):
    with pytest.raises(minbert.MinbertError, match=message):
        toy_plan(toy(["mood"]), changes)
