"""Every setting and its default, defined once. docs/config.md is checked against this file."""

import re
from collections.abc import Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    StrictInt,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from minbert.config.head import PAIR_FEATURES, TEXT_FEATURES
from minbert.config.head import HeadConfig as HeadConfig
from minbert.config.layout import Layout, layout_problem
from minbert.config.settings import Settings as Settings
from minbert.errors import quoted

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MAX_LENGTH = 128  # the default, where the encoder reads as many
MOST_EXTRA_COLUMNS = 50
SEED = 11711
# Columns that say where a row came from. The model never reads them.
CONTEXT_KEYS = ("group", "date", "chosen")
BUDGET_KEYS = ("steps", "epochs", "time")
LENGTH_KEYS = ("steps", "epochs", "stages")


def parse_seconds(time: str) -> float:
    units = {"h": 3600, "m": 60, "s": 1}
    part = r"(\d+(?:\.\d+)?)\s*(h|m|s)(?:ours?|in(?:ute)?s?|ec(?:ond)?s?)?\s*"
    time = time.strip().lower()
    seconds = sum(float(amount) * units[unit] for amount, unit in re.findall(part, time))
    if not seconds or not re.fullmatch(f"(?:{part})+", time):
        raise ValueError(f'"{time}" is not a time. Write it like "90s", "10m" or "2h"')
    return seconds


def _valid_time(time: str) -> str:
    parse_seconds(time)
    return time


def _valid_task_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]*", name):
        raise ValueError("a task's name may hold only letters, digits, spaces, _ and -")
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _valid_column(value: Any) -> Any:
    if isinstance(value, str) or (type(value) is int and value >= 1):
        return value
    raise ValueError(f"{value!r} is not a column. Give its name, or its position counted from 1")


def names_a_file(item: Any) -> bool:
    """A row from Python may have a column called "path" too. One other key is taken for a misspelling."""
    return isinstance(item, dict) and "path" in item and len(item.keys() - Source.model_fields.keys()) < 2


def _as_sources(value: Any) -> Any:
    """Take a path, a file's own table of settings, rows held in memory, or a list of these."""

    def is_file(item: Any) -> bool:
        return isinstance(item, str | PathLike | Source) or names_a_file(item)

    if (isinstance(value, int | float | dict) and not is_file(value)) or (
        isinstance(value, str) and not value
    ):
        raise ValueError("give a file's path, or a list of paths")
    items = _listed(value)
    if not all(is_file(item) for item in items):
        return [{"path": "", "rows": value}]
    return [{"path": fspath(item)} if isinstance(item, str | PathLike) else item for item in items]


Column = Annotated[str | int, BeforeValidator(_valid_column)]
Columns = Annotated[list[Column], BeforeValidator(_listed), Field(min_length=1)]
TextColumns = Annotated[Columns, Field(max_length=2)]
Share = Annotated[float, Field(ge=0, lt=1)]
Words = Annotated[str, Field(pattern=r"\S")]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
ExtraColumns = Annotated[list[Column], BeforeValidator(_listed), Field(max_length=MOST_EXTRA_COLUMNS)]
ExtraType = Literal["text", "category", "number"]
Layouts = Annotated[list[Layout], BeforeValidator(_listed)]
Stripped = Annotated[list[Literal["html", "replies", "signatures"]], BeforeValidator(_listed)]
LongTexts = Literal["auto", "cut", "windows"]
Precision = Literal["auto", "fp32", "bf16", "int8"]


class Source(Settings):
    """One table. What it leaves unset comes from its task."""

    path: str
    text: TextColumns | None = None
    label: Columns | None = None
    extra_columns: ExtraColumns | None = None
    group: Column | None = None
    date: Column | None = None
    chosen: Column | None = None
    layout: Layouts | None = None
    coder: Column | None = None
    coded: Column | None = None
    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    rows: Any = Field(default=None, exclude=True, repr=False)  # from Python, in place of a file


Sources = Annotated[list[Source], BeforeValidator(_as_sources)]


class Branch(Settings):
    layers: PositiveInt = 4
    rank: Annotated[int, Field(ge=1, le=1024)] = 32


class TaskConfig(Settings):
    kind: str  # `tasks.kind_for` checks it, and the keys that only some kinds take
    train: Sources
    dev: Sources = []
    test: Sources = []
    text: TextColumns
    label: Columns
    extra_columns: ExtraColumns = []
    extra_types: dict[str, ExtraType] = {}
    group: Column | None = None
    date: Column | None = None
    chosen: Column | None = None
    layout: Layouts = []
    coder: Column | None = None
    coded: Column | None = None
    order: list[StrictBool | StrictInt | Words] = []
    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    symmetric: bool = False
    label_names: list[str] | str | None = None
    codebook: Annotated[str | list[dict[str, str]], Field(min_length=1)] | None = None
    label_separator: Annotated[str, Field(min_length=1)] | None = None
    descriptions: dict[Words, Annotated[list[Words], BeforeValidator(_listed), Field(min_length=1)]] = {}
    class_weights: Literal["balanced"] | dict[str, PositiveFloat] | None = None
    target_precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    standardize: bool = True
    weight: PositiveFloat = 1.0
    head: HeadConfig = HeadConfig()
    branch: Branch | None = None

    @model_validator(mode="before")
    @classmethod
    def _descriptions_need_no_file(cls, values: Any) -> Any:
        if (
            isinstance(values, dict)
            and "train" not in values
            and (values.get("descriptions") or values.get("codebook"))
        ):
            return {"train": [], "label": "label", **values}
        return values

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        head, is_pair = self.head, len(self.text) == 2
        features = PAIR_FEATURES if head.pair == "apart" else TEXT_FEATURES
        files = [*self.train, *self.dev, *self.test]
        problems = {
            "give a train file, or descriptions of the classes": not (
                self.train or self.descriptions or self.codebook
            ),
            "a codebook describes single texts, so pairs need a train file": is_pair and not self.train,
            "descriptions are for the classes of single texts, not for pairs": self.descriptions and is_pair,
            "with no train file, describe at least two classes. Add one for all other texts": (
                not (self.train or self.codebook) and len(self.descriptions) < 2
            ),
            "a task with no train file takes no branch or class_weights": (
                not self.train and (self.branch or self.class_weights)
            ),
            f"a {head.type} head compares two texts: name two text columns, or choose another head": (
                head.traits.compares_pair and not is_pair
            ),
            f'a {head.type} head needs head.pair = "apart"': head.traits.compares_pair
            and head.pair != "apart",
            f'a {head.type} head reads the shared layers. With a branch, set head.type = "vector"': (
                head.traits.reads_layers and self.branch
            ),
            'head.pair = "apart" needs two text columns': head.pair == "apart" and not is_pair,
            "symmetric = true needs two text columns": self.symmetric and not is_pair,
            f"a {head.type} head takes no features: set head.features = []": (
                head.features and not head.traits.takes_features
            ),
            f"this head's features must be among {', '.join(features)}": set(head.features) - set(features),
            "extra_columns are learned from rows, so they need a train file": (
                self.extra_columns and not self.train
            ),
            f"a {head.type} head has no weights for extra_columns. Choose another head": (
                self.extra_columns and not head.traits.has_weights
            ),
            f"extra_types may name only the extra_columns: {quoted(self.extra_columns) or 'none'}": (
                self.extra_types.keys() - set(map(str, self.extra_columns))
            ),
            "every file of a task needs the same number of extra_columns": any(
                f.extra_columns is not None and len(f.extra_columns) != len(self.extra_columns) for f in files
            ),
            "every file of a task needs the same number of text columns": any(
                len(f.text or self.text) != len(self.text) for f in files
            ),
        }
        for file in files:
            layout = self.layout if file.layout is None else file.layout
            if problem := layout_problem(layout, len(file.label or self.label)):
                raise ValueError(problem)
        for message, found in problems.items():
            if found:
                raise ValueError(message)
        return self


class SamplerConfig(Settings):
    type: Literal["annealed", "sequential", "cycling"] = "annealed"
    start_power: NonNegativeFloat = 0.6
    end_power: NonNegativeFloat = 0.2
    max_rows: PositiveInt | None = None


class WeightingConfig(Settings):
    type: Literal["fixed", "inverse_max", "inverse_recent"] = "fixed"
    window: PositiveInt = 5
    period: PositiveInt = 5
    unit: Literal["epochs", "steps"] = "epochs"


class Stage(Settings):
    epochs: PositiveFloat
    rate_factor: PositiveFloat = 1.0
    freeze_encoder: bool = False
    from_best: bool = False


class TrainConfig(Settings):
    tune: Literal["auto", "heads", "encoder"] = "auto"
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    time: Annotated[str, AfterValidator(_valid_time)] | None = None
    seed: Seed = SEED
    split: Literal["content", "position"] = "content"
    split_seed: Seed | None = None
    dev_share: Annotated[float, Field(gt=0, le=0.5)] | None = None
    folds: Annotated[int, Field(ge=1, le=20)] | None = None
    only: Annotated[list[str], BeforeValidator(_listed)] = []
    continue_trial: bool = True
    batch_size: PositiveInt | None = None
    pass_tokens: PositiveInt | None = None
    max_length: Annotated[int, Field(ge=8)] | None = None
    long_texts: LongTexts = "auto"
    strip: Stripped = ["html"]
    device: str = "auto"
    precision: Precision = "auto"
    learning_rate: PositiveFloat | None = None
    head_rate_factor: PositiveFloat = 10.0
    schedule: Literal["linear", "constant"] = "linear"
    warmup: Share = 0.1
    betas: tuple[Share, Share] = (0.9, 0.98)
    eps: PositiveFloat = 1e-6
    weight_decay: NonNegativeFloat = 0.01
    clip: NonNegativeFloat = 1.0
    dropout: Share | None = None
    freeze_layers: NonNegativeInt | None = None
    freeze_embeddings: bool = True
    near_copies: bool = True
    keep_leaks: bool = False
    evaluations: PositiveInt = 4
    keep: Literal["clear_best", "best"] = "clear_best"
    patience: PositiveInt | None = None
    checkpoint_every: PositiveInt | None = None
    conflict_every: PositiveInt | None = None
    tensorboard: bool = False
    report: bool = True
    sampler: SamplerConfig = SamplerConfig()
    weighting: WeightingConfig = WeightingConfig()
    stages: list[Stage] = []

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        checked = handler(value)
        if isinstance(value, bool) and not isinstance(checked, bool):
            raise ValueError(f"give a number, not {str(value).lower()}")
        return checked

    @model_validator(mode="before")
    @classmethod
    def _a_length_asks_for_fine_tuning(cls, values: Any) -> Any:
        if isinstance(values, dict) and any(values.get(key) for key in LENGTH_KEYS):
            return {"tune": "encoder", **values}
        return values

    @property
    def has_length(self) -> bool:
        return any(getattr(self, key) for key in LENGTH_KEYS)

    @property
    def continues_a_trial(self) -> bool:
        return self.continue_trial and self.tune == "auto"

    @property
    def seed_of_splits(self) -> int:
        """It does not follow `seed`, so that runs of different seeds are scored on the same rows."""
        if self.split_seed is not None:
            return self.split_seed
        return self.seed if self.split == "position" else SEED

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        given = [key for key in BUDGET_KEYS if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"give one budget, not {' and '.join(given)}")
        if self.dev_share and (self.folds or 1) > 1:
            raise ValueError("give dev_share or folds, not both")
        if self.dev_share and self.split == "position":
            raise ValueError('dev_share needs split = "content"')
        return self


class Config(Settings):
    encoder: Annotated[str, Field(min_length=1)] = DEFAULT_ENCODER
    encoder_revision: str | None = None
    encoder_layers: NonNegativeInt | None = None
    tasks: Annotated[dict[Annotated[str, AfterValidator(_valid_task_name)], TaskConfig], Field(min_length=1)]
    train: TrainConfig = TrainConfig()

    @model_validator(mode="after")
    def _only_names_tasks(self) -> Self:
        if unknown := [name for name in self.train.only if name not in self.tasks]:
            raise ValueError(f"train.only names {quoted(unknown)}, but the tasks are {quoted(self.tasks)}")
        return self

    @property
    def trained_tasks(self) -> dict[str, TaskConfig]:
        return {name: task for name, task in self.tasks.items() if name in (self.train.only or self.tasks)}

    def with_train(self, **changes: Any) -> "Config":
        return self.model_copy(update={"train": self.train.model_copy(update=changes)})

    def with_tasks(self, changes: Mapping[str, Mapping[str, Any]]) -> "Config":
        tasks = {name: task.model_copy(update=changes.get(name)) for name, task in self.tasks.items()}
        return self.model_copy(update={"tasks": tasks})
