"""All that can be known and refused before any weights are downloaded."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch

from minbert.config import Config
from minbert.encoder.published import Published
from minbert.errors import MinbertError
from minbert.model.network import Network
from minbert.runtime.hardware import Hardware
from minbert.spec.encoder import EncoderShape
from minbert.spec.model import ModelSpec, TaskSpec
from minbert.tasks.corpus import Corpus, TaskData, read_corpus, sources_of
from minbert.text.tokenizer import Tokenizer
from minbert.training.defaults import with_defaults
from minbert.training.job import Job
from minbert.training.monitor.journal import tensorboard_writer
from minbert.training.processes import Processes
from minbert.training.targets import Targets


@dataclass(frozen=True)
class Plan:
    config: Config  # with every default settled
    corpus: Corpus
    published: Published
    spec: ModelSpec
    tokenizer: Tokenizer
    hardware: Hardware

    def job(self, processes: Processes, *, pretrained: bool = True) -> Job:
        """Build the network. Without `pretrained` its weights are random, which is enough for a timing."""
        train = self.config.train
        torch.manual_seed(train.seed)
        network = Network(self.spec, self.hardware.dtype, train.dropout)
        wanted = network.encoder.state_dict()
        weights = self.published.weights(wanted) if pretrained else _random_weights(wanted)
        network.encoder.load_state_dict(weights, assign=True)
        for name, task in self.corpus.tasks.items():
            if task.kind.starts_at_prior:
                network.head_of[name].start_at(torch.from_numpy(task.kind.constant_output(task.train.labels)))
        network.to(self.hardware.device)
        return Job(
            train,
            self.corpus.tasks,
            self.spec,
            self.tokenizer,
            network,
            processes,
            Targets(self.corpus.tasks),
        )


def make_plan(config: Config, hardware: Hardware) -> Plan:
    if config.train.tensorboard:
        tensorboard_writer()
    corpus = read_corpus(config)
    published = Published.find(config.encoder, config.encoder_revision)
    shape = shape_used(config, published.shape)
    train = with_defaults(config.train, shape, corpus.tasks, hardware)
    config = config.model_copy(update={"train": train, "encoder_revision": published.revision})
    _check_trainable(config, shape)
    assert train.max_length is not None
    tokenizer = Tokenizer.from_folder(published.folder, train.max_length)
    if tokenizer.inner.get_vocab_size() > shape.vocabulary:
        raise MinbertError(
            f"The tokenizer of {config.encoder} has more tokens than its weights. Choose another."
        )
    spec = ModelSpec(
        encoder=published.origin,
        encoder_revision=published.revision,
        shape=shape,
        max_length=train.max_length,
        precision=train.precision,
        tasks={name: _task_spec(task) for name, task in corpus.tasks.items()},
    )
    return Plan(config, corpus, published, spec, tokenizer, hardware)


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
    first, config = sources_of(task.config, "train")[0], task.config
    return TaskSpec(
        labels=task.kind,
        text=first.text or config.text,
        label=first.label or config.label,
        label_separator=config.label_separator,
        header=first.header,
        symmetric=config.symmetric,
        head=config.head,
        branch=config.branch,
    )


def _random_weights(wanted: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    # Drawing a hundred million numbers would take longer than the timing.
    noise = 0.02 * torch.randn(100_003)
    return {
        key: noise.repeat(-(-like.numel() // len(noise)))[: like.numel()].view(like.shape)
        + key.endswith("norm.weight")
        for key, like in wanted.items()
    }
