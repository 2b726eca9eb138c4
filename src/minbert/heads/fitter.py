"""From a task's rows, class names and descriptions to its head."""

from collections.abc import Mapping

import numpy as np
import torch

from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.heads.extras import fit_with_extras
from minbert.heads.linear import FITS, LinearHead, Problem
from minbert.heads.vectors import KeptVectors
from minbert.model.network import Network
from minbert.tasks.kind import Outputs

Heads = dict[str, LinearHead]


def fit_heads(vectors: KeptVectors, tasks: Mapping[str, TaskData]) -> Heads:
    return {name: _fit(vectors, name, task) for name, task in tasks.items()}


def _fit(vectors: KeptVectors, name: str, task: TaskData) -> LinearHead:
    words = task.kind.examples_in_words(task.config)
    texts = [*task.train.texts, *((text,) for text, _ in words)]
    targets = task.kind.targets([*task.train.labels, *(label for _, label in words)])
    problem = Problem(
        features=vectors.features(name, texts),
        targets=task.kind.as_soft(targets),
        is_row=np.arange(len(texts)) < len(task.train),
        class_weights=task.kind.class_weights(task.config, targets),
        is_pair=name in vectors.plan.spec.apart,
    )
    if task.extras.width:
        return fit_with_extras(task.kind.loss, problem, task.extras)
    return FITS[task.kind.loss](problem)


def head_outputs(vectors: KeptVectors, heads: Heads, rows: Mapping[str, Examples]) -> dict[str, Outputs]:
    return {name: heads[name].outputs(vectors.features(name, own.texts)) for name, own in rows.items()}


def put_heads(network: Network, heads: Heads) -> Network:
    for name, head in heads.items():
        weights = {"weight": torch.from_numpy(head.weight), "bias": torch.from_numpy(head.bias)}
        network.head_of[name].scorer.load_state_dict(weights)
    return network
