"""A plan: all that can be known and refused before any weights are downloaded, with every default settled."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from minbert.config import Config, TaskConfig
from minbert.corpus.corpus import Corpus, Splits, TaskData, read_corpus, sources_of
from minbert.data.inputs import has_text
from minbert.data.repeats import NO_KEYS, Keys
from minbert.encoders.published import Published
from minbert.errors import MinbertError, import_extra
from minbert.evaluate.model_rows import NO_RECORD, ModelRows
from minbert.model.network import Network
from minbert.plan.defaults import Settled, can_be_fitted, settle, with_heads
from minbert.predict.predictor import Predictor
from minbert.runtime.console import warn
from minbert.runtime.hardware import Hardware, choose_hardware
from minbert.runtime.seeding import seed_generators
from minbert.schedule.clock import Clock
from minbert.schedule.samplers import make_sampler
from minbert.store.encoder import EncoderShape, Vectors
from minbert.store.model import ModelSpec, TaskSpec
from minbert.store.stored import SPEC_FILE
from minbert.text.tokenizer import Texts, Tokenizer


class Teaching(NamedTuple):
    teacher: Predictor
    tasks: dict[str, TaskData]  # the labelled training rows, and after them any that have no label
    held_out: Mapping[str, list[Texts]] = {}  # unlabelled rows, to measure the student on


@dataclass(frozen=True)
class Plan:
    config: Config  # as it is stored, to repeat the run
    settings: Settled
    corpus: Corpus
    published: Published
    spec: ModelSpec
    tokenizer: Tokenizer
    hardware: Hardware
    seen: Keys  # rows that the encoder, or a teacher, was trained on before this run
    teaching: Teaching | None = None
    other_inputs: Mapping[str, str] = field(default_factory=dict)  # digests that a resumed run must match

    @property
    def tasks(self) -> dict[str, TaskData]:
        """What the loop trains on."""
        return self.teaching.tasks if self.teaching else self.corpus.labelled

    @property
    def fitted(self) -> list[str]:
        """The labelled tasks whose heads are fitted on kept vectors. The others start at random."""
        return [
            n for n, task in self.corpus.labelled.items() if can_be_fitted(task.config, self.spec.vectors)
        ]

    @property
    def looped(self) -> list[str]:
        """The tasks that the loop trains, if it runs. On a frozen encoder, fitted heads take no part."""
        done = self.fitted if self.settings.tune == "heads" else []
        return [name for name in self.corpus.labelled if name not in done]

    @property
    def heads_suffice(self) -> bool:
        """Whether a whole model can be made without the loop."""
        return self.fitted == list(self.corpus.labelled)

    @property
    def total_steps(self) -> int | None:
        return Clock(self.settings, make_sampler(self.settings, self.tasks).steps_per_epoch).total_steps

    def network(self, *, pretrained: bool = True) -> Network:
        """Without `pretrained` its weights are random, which is enough for a timing."""
        seed_generators(self.settings.seed, self.hardware.device)
        network = Network(self.spec, self.hardware.dtype, self.settings.dropout)
        wanted = network.encoder.state_dict()
        weights = self.published.weights(wanted) if pretrained else _random_weights(wanted)
        network.encoder.load_state_dict(weights, assign=True)
        if not self.settings.freeze_embeddings:
            read = (self.spec.sequences(name, task.train.texts) for name, task in self.tasks.items())
            network.encoder.learn_vocabulary(self.tokenizer, chain.from_iterable(read))
        for name, task in self.corpus.labelled.items():
            if task.kind.starts_at_prior:
                network.head_of[name].start_at(torch.from_numpy(task.kind.constant_output(task.train.labels)))
        if self.hardware.int8:
            network.encoder.use_int8(self.tokenizer)
        return network.to(self.hardware.device)


def make_plan(config: Config, also_seen: Keys = NO_KEYS, *, rows: Mapping[str, Splits] = {}) -> Plan:
    """A task in `rows` learns from those. The files that its config names are then only recorded."""
    # Heads that are fitted on int8 states lose nothing by them. A run that only fine-tunes stays in floats.
    is_open = config.train.precision == "auto" and config.train.tune != "encoder"
    precision = "int8" if is_open else config.train.precision
    hardware = choose_hardware(config.train.device, precision)
    if config.train.tensorboard:
        import_extra("tensorboard", "tensorboard")
    seen = np.union1d(_seen_by_encoder(config.encoder), also_seen)
    corpus = read_corpus(config, seen, rows)
    published = Published.find(config.encoder, config.encoder_revision)
    published = published.without_layers() if config.encoder_layers == 0 else published
    config = with_heads(config, corpus, published.vectors)
    config = config.with_tasks({n: {"extra_types": task.extras.types} for n, task in corpus.tasks.items()})
    corpus = replace(corpus, tasks={n: _configured(t, config.tasks[n]) for n, t in corpus.tasks.items()})
    shape, vectors = shape_used(config, published.shape), _vectors_used(config, published)
    settings = settle(config.train, shape, corpus, hardware, vectors)
    config = config.model_copy(update={"train": settings.as_stored(), "encoder_revision": published.revision})
    if corpus.folds and corpus.folds.keys() != corpus.labelled.keys():  # no one number would repeat the run
        config = config.with_train(folds=None)
    _check_trainable(config, shape)
    tokenizer = published.tokenizer(settings.max_length, vectors.prefix)
    if tokenizer.inner.get_vocab_size() > shape.vocabulary:
        raise MinbertError(
            f"The tokenizer of {config.encoder} has more tokens than its weights. Choose another."
        )
    spec = ModelSpec(
        encoder=published.origin,
        encoder_revision=published.revision,
        shape=shape,
        max_length=settings.max_length,
        long_texts=settings.long_texts,
        strip=settings.strip,
        # A span at a seam needs the words on both sides of it.
        window_margin=settings.max_length // 8 * any(task.kind.tags_tokens for task in corpus.tasks.values()),
        precision=precision,
        vectors=vectors,
        tasks={name: _task_spec(task) for name, task in corpus.tasks.items()},
    )
    return Plan(config, settings, corpus, published, spec, tokenizer, hardware, seen)


def _configured(task: TaskData, config: TaskConfig) -> TaskData:
    """Only the default head leans towards rare classes, so that other runs repeat as they were published."""
    leans = config.head.traits.reads_layers and not config.class_weights and task.train
    return replace(task, config=config, kind=task.kind.balanced(task.train.labels) if leans else task.kind)


def _seen_by_encoder(encoder: str) -> Keys:
    if not (Path(encoder) / SPEC_FILE).is_file():
        return NO_KEYS
    rows = ModelRows.of(Path(encoder))
    if not rows.stored:
        warn(
            f"{encoder} {NO_RECORD} Unless its files are as they were, it may have trained on rows that this "
            "run is scored on."
        )
    return rows.record.encoder


def _vectors_used(config: Config, published: Published) -> Vectors:
    """A published prefix serves the published vectors. Heads that are learned from scratch do without."""
    is_model = (published.folder / SPEC_FILE).is_file()  # its tasks were trained with its own
    if is_model or any(task.head.traits.unit_vectors for task in config.trained_tasks.values()):
        return published.vectors
    return published.vectors.model_copy(update={"prefix": ""})


def shape_used(config: Config, whole: EncoderShape) -> EncoderShape:
    layers = config.encoder_layers or whole.layers
    pooled = any(task.head.reads_pooler for task in config.trained_tasks.values())
    if layers > whole.layers:
        raise MinbertError(f"encoder_layers is {layers}, but {config.encoder} has only {whole.layers}.")
    if (config.train.freeze_layers or 0) > layers:
        raise MinbertError(
            f"train.freeze_layers is {config.train.freeze_layers}, but the encoder has {layers}."
        )
    if (config.train.max_length or 0) > whole.max_length:
        raise MinbertError(
            f"train.max_length is {config.train.max_length}, but {config.encoder} reads at most "
            f"{whole.max_length} tokens. Lower it."
        )
    for name, task in config.trained_tasks.items():
        if task.branch and task.branch.layers > layers:
            raise MinbertError(
                f'The branch of "{name}" has {task.branch.layers} layers, but the encoder has {layers}.'
            )
    if pooled and not whole.pooler:
        raise MinbertError(f'{config.encoder} has no pooler. Set head.pooling = "cls" or "mean".')
    return whole.model_copy(update={"layers": layers, "pooler": pooled})


def _check_trainable(config: Config, shape: EncoderShape) -> None:
    train = config.train
    all_frozen = train.freeze_layers == shape.layers and train.freeze_embeddings
    frozen = all_frozen or any(stage.freeze_encoder for stage in train.stages)
    if frozen and all(
        not task.head.traits.has_weights and not task.branch for task in config.trained_tasks.values()
    ):
        raise MinbertError(
            "A cosine head has no weights, so a frozen encoder leaves nothing to train. Unfreeze it."
        )
    if train.conflict_every and len(config.trained_tasks) < 2:
        raise MinbertError("train.conflict_every compares the gradients of tasks, so it needs at least two.")


def _task_spec(task: TaskData) -> TaskSpec:
    config = task.config
    first = sources_of(config, "train")[0] if config.train else config
    return TaskSpec(
        labels=task.kind,
        text=first.text or config.text,
        label=first.label or config.label,
        label_separator=config.label_separator,
        layout=first.layout or [],
        header=first.header,
        symmetric=config.symmetric,
        head=config.head,
        branch=config.branch,
        extras=task.extras,
        learned_blanks=not all(map(has_text, task.train.texts)),
    )


def _random_weights(wanted: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    # Drawing a hundred million numbers would take longer than the timing.
    noise = 0.02 * torch.randn(100_003)
    return {
        key: noise.repeat(-(-like.numel() // len(noise)))[: like.numel()].view(like.shape)
        + key.endswith("norm.weight")
        for key, like in wanted.items()
    }
