"""Method 2 as minbert trains it, against the same method written plainly with transformers and torch."""

import copy
import csv

import pytest
import tokenizers
import torch
import torch.nn.functional as F
import transformers
from toy import write_course

from minbert.finetune.learner import Learner
from minbert.plan.plan import make_plan
from minbert.workflows.configs import load_config

FILES = {"sentiment": "ids-sst-train.csv", "paraphrase": "quora-train.csv", "similarity": "sts-train.csv"}


class PlainMethod(torch.nn.Module):
    """One sentence at a time, so that there is no padding or packing to get wrong."""

    def __init__(self, encoder, sentiment_head, paraphrase_head):
        super().__init__()
        self.bert = transformers.BertModel.from_pretrained(encoder).eval()  # no dropout
        self.tokenizer = tokenizers.Tokenizer.from_file(str(encoder / "tokenizer.json"))
        self.sentiment_head, self.paraphrase_head = sentiment_head, paraphrase_head

    def read(self, sentence):
        states = self.bert(torch.tensor([self.tokenizer.encode(sentence).ids])).last_hidden_state[0]
        return states[0], states

    def read_pair(self, row):
        return self.read(row["sentence1"])[0], self.read(row["sentence2"])[0]

    def sentiment(self, row):
        vector, states = self.read(row["sentence"])
        features = torch.stack([torch.tensor(float(len(states))), states.mean(), states.max(), states.std()])
        logits = self.sentiment_head(torch.cat([vector, features]))
        return F.cross_entropy(logits, torch.tensor(int(row["sentiment"])))

    def paraphrase(self, row):
        u, v = self.read_pair(row)
        features = torch.stack([(u - v).norm(), (u - v).mean(), (u - v).std()])
        logit = self.paraphrase_head(torch.cat([u, v, features]))[0]
        return F.binary_cross_entropy_with_logits(logit, torch.tensor(float(row["is_duplicate"])))

    def similarity(self, row):
        return (5 * F.cosine_similarity(*self.read_pair(row), dim=0) - float(row["similarity"])) ** 2


def plain_losses(method, rows, rate, steps):
    """Every step has all the rows. A task's weight is 1 / its largest loss so far, as in the first epochs."""
    optimizer = torch.optim.AdamW(method.parameters(), lr=rate, eps=1e-6, weight_decay=0)
    history = []
    for _ in range(steps):
        losses = {task: torch.stack([*map(getattr(method, task), own)]).mean() for task, own in rows.items()}
        largest = {task: max((past[task] for past in history), default=1) for task in losses}
        optimizer.zero_grad()
        sum(losses[task] / largest[task] for task in losses).backward()
        optimizer.step()
        history.append({task: loss.item() for task, loss in losses.items()})
    return history


def test_every_step_has_the_losses_of_the_plain_method(tmp_path, tiny_encoder):
    course, rate, steps = write_course(tmp_path / "cs224n"), 1e-3, 10
    rows = {
        task: list(csv.DictReader((course / name).read_text().splitlines(), delimiter="\t"))
        for task, name in FILES.items()
    }
    changes = {
        "encoder": str(tiny_encoder),
        "train.batch_size": len(rows["sentiment"]),
        "train.learning_rate": rate,
        "train.steps": 120,
        "train.dropout": 0,
        "train.max_length": 64,
        "train.keep_leaks": True,
        "train.device": "cpu",
        "train.precision": "fp32",
    }
    plan = make_plan(load_config("paper-m2", course, changes))
    learner = Learner(plan, plan.network())
    heads = [copy.deepcopy(learner.network.head_of[task].scorer) for task in ("sentiment", "paraphrase")]

    expected = plain_losses(PlainMethod(tiny_encoder, *heads), rows, rate, steps)
    assert all(expected[-1][task] < 0.95 * expected[0][task] for task in rows)
    for losses in expected:
        found = learner.step(learner.clock.now()).losses
        learner.clock.step += 1
        assert {task: loss.item() for task, loss in found.items()} == pytest.approx(losses, rel=1e-3)
