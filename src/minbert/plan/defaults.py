"""The defaults that depend on the encoder, the data or the device."""

import math
from typing import Any, NamedTuple

from minbert.config import Config, HeadConfig, TaskConfig
from minbert.config.schema import MAX_LENGTH, TrainConfig
from minbert.corpus.corpus import FEW_ROWS, Corpus, TaskData
from minbert.runtime.hardware import Hardware
from minbert.schedule.samplers import make_sampler
from minbert.store.encoder import EncoderShape, Vectors

MOST_STEPS = 4000
MOST_EPOCHS_IN_FOLDS = 16  # however few steps that makes
BASE_WIDTH = 768
MOST_CLASSES_ON_LAYERS = 500  # past these, the weights of the pools would outgrow the default encoder's
# By device, in bf16 and in fp32. A CPU's products slow down on much less than a thousand tokens.
PASS_TOKENS = {"cuda": (32768, 16384), "mps": (8192, 4096), "cpu": (2048, 2048)}


class Regimen(NamedTuple):
    epochs: float
    rate_times_width: float  # wider encoders want lower rates
    trained_share: float = 0.4  # of the layers
    dropout: float = 0.0
    fewest_steps: int = 200
    fewest_layers: int = 4  # that train


USUAL = Regimen(epochs=8, rate_times_width=0.07)
FROM_HEADS = Regimen(epochs=4, rate_times_width=0.07, fewest_steps=40)  # fitted heads need less
# On few rows, a few passes of small and bold steps do as well as many more. A trial's passes count too.
ON_FEW_ROWS = Regimen(epochs=2.2, rate_times_width=0.154, fewest_steps=40, fewest_layers=6)
AFTER_A_TRIAL = ON_FEW_ROWS._replace(epochs=1.15, fewest_steps=30)
PAIRS_RATE_TIMES_WIDTH = 0.058  # bolder steps on few pairs undo the encoder's own sense of likeness
# Spans give a target for every token, and bear a higher rate, at which they need fewer passes.
SPANS = Regimen(epochs=6, rate_times_width=0.18)
# Trained like that, a base encoder learns its spans by heart and misses new ones.
SPANS_ON_BASE = Regimen(epochs=4, rate_times_width=0.0615, trained_share=0.8, dropout=0.1)
BATCH_SIZE, BATCH_SIZE_IN_FOLDS = 32, 16


class Settled(TrainConfig):
    """`[train]` with nothing left to choose. With both `steps` and `time`, the first to end counts."""

    batch_size: int
    learning_rate: float
    dropout: float
    freeze_layers: int
    max_length: int
    pass_tokens: int
    folds: int

    def changed(self, **changes: Any) -> "Settled":
        return self.model_copy(update=changes)

    def as_stored(self) -> TrainConfig:
        """What repeats the run. A config has one budget, so the steps under a time are worked out again."""
        return TrainConfig.model_construct(**dict(self) | ({"steps": None} if self.time else {}))


def with_heads(config: Config, corpus: Corpus, vectors: Vectors) -> Config:
    """Give each task that names no head the one that suits it, whatever the other tasks are."""
    return config.with_tasks(
        {n: {"head": _head(task, config.train, vectors)} for n, task in corpus.tasks.items()}
    )


def _head(task: TaskData, train: TrainConfig, vectors: Vectors) -> HeadConfig:
    config, is_small, is_pair = task.config, len(task.train) <= FEW_ROWS, len(task.config.text) == 2
    # With many labelled pairs, reading each as one sequence wins by far, and only fine-tuning can learn that.
    is_joint = is_pair and not (train.tune == "heads" or (train.tune == "auto" and is_small))
    if task.train and (
        "head" in config.model_fields_set or config.branch or task.kind.tags_tokens or is_joint
    ):
        return config.head
    # A run of a given length has no folds to weigh the parts of a richer head, and a long one no need.
    only_tunes = train.tune == "encoder" and (train.has_length or train.time or not is_small)
    is_plain = only_tunes or not task.train or task.kind.width > MOST_CLASSES_ON_LAYERS
    return HeadConfig(
        type="vector" if is_plain else "layers", pooling=vectors.pooling, pair="apart" if is_pair else "joint"
    )


def can_be_fitted(task: TaskConfig, vectors: Vectors) -> bool:
    head = task.head
    return (
        head.traits.unit_vectors
        and head.pooling == vectors.pooling
        and not (task.branch or head.single_logit)
    )


def _regimen(config: TrainConfig, shape: EncoderShape, corpus: Corpus, *, has_fitted_heads: bool) -> Regimen:
    if any(task.kind.tags_tokens for task in corpus.labelled.values()):
        trunk_learns = config.freeze_layers != shape.layers
        return SPANS_ON_BASE if shape.hidden >= BASE_WIDTH and trunk_learns else SPANS
    if not has_fitted_heads:
        return USUAL
    if corpus.folds and not config.has_length:
        regimen = AFTER_A_TRIAL if config.continues_a_trial else ON_FEW_ROWS
        has_pairs = any(len(task.config.text) == 2 for task in corpus.labelled.values())
        return regimen._replace(rate_times_width=PAIRS_RATE_TIMES_WIDTH) if has_pairs else regimen
    return FROM_HEADS if config.tune == "auto" else USUAL


def settle(
    config: TrainConfig, shape: EncoderShape, corpus: Corpus, hardware: Hardware, vectors: Vectors
) -> Settled:
    unfitted = {
        name: task for name, task in corpus.labelled.items() if not can_be_fitted(task.config, vectors)
    }
    regimen = _regimen(config, shape, corpus, has_fitted_heads=not unfitted)
    batch_size = config.batch_size or (
        BATCH_SIZE_IN_FOLDS if corpus.folds and not config.has_length else BATCH_SIZE
    )
    trained = max(math.ceil(shape.layers * regimen.trained_share), regimen.fewest_layers)
    in_bf16, in_fp32 = PASS_TOKENS[hardware.device.type]
    defaults: dict[str, Any] = {
        "batch_size": batch_size,
        "learning_rate": float(f"{regimen.rate_times_width / shape.hidden:.2g}"),
        "dropout": regimen.dropout,
        # Frozen layers above trained embeddings would save little, since gradients pass through them.
        "freeze_layers": max(shape.layers - trained, 0) if config.freeze_embeddings else 0,
        "max_length": min(MAX_LENGTH, shape.max_length),
        "pass_tokens": in_bf16 if hardware.dtype.itemsize == 2 else in_fp32,
        "folds": max((int(folds.max()) + 1 for folds in corpus.folds.values()), default=1),
    }
    time_is_the_length = config.time and config.tune == "encoder"
    if corpus.labelled and not (config.has_length or time_is_the_length):
        looped = unfitted if unfitted and config.tune == "heads" else corpus.labelled
        an_epoch = make_sampler(config.model_copy(update={"batch_size": batch_size}), looped).steps_per_epoch
        fewest = min(regimen.fewest_steps, MOST_EPOCHS_IN_FOLDS * an_epoch if corpus.folds else MOST_STEPS)
        defaults["steps"] = min(round(max(regimen.epochs * an_epoch, fewest, 1)), MOST_STEPS)
    chosen = {key: value for key, value in defaults.items() if getattr(config, key) is None}
    if config.tune == "heads":
        chosen |= {"freeze_layers": shape.layers, "freeze_embeddings": True}
    return Settled.model_construct(**dict(config) | chosen)
