"""Which encoder a student starts from, and how it is trained, where the user does not say."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minbert.config import Config
from minbert.config.schema import DEFAULT_ENCODER
from minbert.encoders.published import Published
from minbert.errors import MinbertError
from minbert.runtime.console import say
from minbert.store.model import ModelSpec
from minbert.store.stored import read_tokenizer

# Layers times the square of their width. The default encoder has 6 of 384.
WORK_OF_A_LARGE_TEACHER = 2 * 6 * 384**2
LARGEST_ENGLISH_VOCABULARY = 64_000
_ENGLISH_WORDS = "although yesterday something wonderful happened"
# Token vectors start far from their goal, and the head on their unit-length mean needs large weights.
BAG_TRAINING = {
    "freeze_embeddings": False,
    "batch_size": 64,
    "learning_rate": 0.005,
    "head_rate_factor": 15.0,
    "weight_decay": 0.0,
}


def student_encoder(
    teacher: Path, spec: ModelSpec, changes: Mapping[str, Any], begun: Config | None
) -> dict[str, Any]:
    """Keys of a config. A small encoder that was trained as one beats the lower layers of a large one."""
    if "encoder" in changes:
        return {}
    if "encoder_layers" not in changes and (
        begun.encoder == DEFAULT_ENCODER if begun else _is_large_and_english(teacher, spec) and _has_default()
    ):
        say(f"The student starts from {DEFAULT_ENCODER}. --layers takes the teacher's own instead.")
        return {"encoder": DEFAULT_ENCODER}
    if spec.export:
        raise MinbertError(f"{teacher} is an export, whose layers cannot be trained. Give --encoder.")
    layers = begun.encoder_layers if begun else (spec.shape.layers // 2 or spec.shape.layers)
    return {"encoder": str(teacher.resolve()), "encoder_layers": layers}


def _is_large_and_english(teacher: Path, spec: ModelSpec) -> bool:
    shape = spec.shape
    if (
        shape.layers * shape.hidden**2 < WORK_OF_A_LARGE_TEACHER
        or shape.vocabulary > LARGEST_ENGLISH_VOCABULARY
    ):
        return False
    tokens = read_tokenizer(teacher, spec).inner.encode(_ENGLISH_WORDS, add_special_tokens=False)
    return len(tokens) == len(_ENGLISH_WORDS.split())


def _has_default() -> bool:
    try:
        Published.find(DEFAULT_ENCODER)
    except MinbertError as error:
        say(f"The student starts from the teacher's own layers, for want of a better start: {error}")
        return False
    return True
