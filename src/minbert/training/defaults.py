"""The defaults that depend on the encoder, the data or the device. docs/speed.md has their evidence."""

import math
from collections.abc import Mapping
from typing import Any

from minbert.config.schema import MAX_LENGTH, TrainConfig
from minbert.runtime.hardware import Hardware
from minbert.spec.encoder import EncoderShape
from minbert.tasks.corpus import TaskData
from minbert.training.learner import make_sampler

EPOCHS, FEWEST_STEPS, MOST_STEPS = 8, 200, 4000
RATE_TIMES_WIDTH = 0.07  # wider encoders want lower rates
TRAINED_SHARE, FEWEST_TRAINED = 0.4, 4  # the top 5 of 12 layers, or 4 of 6
PASS_TOKENS = {"cuda": 32768, "mps": 8192, "cpu": 2048}  # in bf16; fp32 states take twice the room


def with_defaults(
    config: TrainConfig, shape: EncoderShape, tasks: Mapping[str, TaskData], hardware: Hardware
) -> TrainConfig:
    trained = max(math.ceil(shape.layers * TRAINED_SHARE), FEWEST_TRAINED)
    defaults: dict[str, Any] = {
        "learning_rate": float(f"{RATE_TIMES_WIDTH / shape.hidden:.2g}"),
        # Frozen layers above trained embeddings would save little, since gradients pass through them.
        "freeze_layers": max(shape.layers - trained, 0) if config.freeze_embeddings else 0,
        "max_length": min(MAX_LENGTH, shape.max_length),
        "pass_tokens": PASS_TOKENS[hardware.device.type] * 2 // hardware.dtype.itemsize,
    }
    if not (config.epochs or config.time or config.stages):
        steps = round(EPOCHS * make_sampler(config, tasks).steps_per_epoch)
        defaults["steps"] = min(max(steps, FEWEST_STEPS), MOST_STEPS)
    return config.model_copy(
        update={key: value for key, value in defaults.items() if getattr(config, key) is None}
    )
