"""`minbert.json`: all that a model folder says about itself."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from minbert.config.schema import (
    Branch,
    Column,
    HeadConfig,
    Layouts,
    LongTexts,
    Precision,
    Settings,
    Stripped,
)
from minbert.data.inputs import Texts, has_text, with_texts
from minbert.data.markup import stripped
from minbert.errors import MinbertError, quoted
from minbert.store.encoder import EncoderShape, Vectors
from minbert.store.review import Review
from minbert.store.sample import FairSample
from minbert.tasks import AnyKind
from minbert.tasks.extras import NO_EXTRAS, Extras
from minbert.text import windows

FORMAT_VERSION = 3  # of the folder, grown or not. docs/limits.md says what each version added.
EXPORT_VERSION = 3  # of the graph's inputs and outputs; 2 added the embedding, and 3 the final answers
EMBEDDING = "<embedding>"  # asked for like a task, it gives unit vectors. No task can have this name.
FEATURES = "<features>"  # likewise, the vector and the layers' pools, on which heads are fitted


class TaskSpec(Settings):
    labels: Annotated[AnyKind, Field(discriminator="kind")]
    text: list[Column]
    label: list[Column]
    label_separator: str | None
    layout: Layouts = Field(default_factory=list)
    header: bool | None
    symmetric: bool
    head: HeadConfig
    branch: Branch | None = None
    review: Review | None = None
    sample: FairSample | None = None
    extras: Extras = NO_EXTRAS
    # How many n-grams a "layers" head weighs. Until it is fitted, this is None and it reads the vector alone.
    ngrams: NonNegativeInt | None = None
    learned_blanks: bool = False  # whether training had labelled rows without a text

    def answers(self, row: Texts) -> bool:
        """A row without a text gets no label, unless training showed what such rows get. It has no spans."""
        return has_text(row) or self.learned_blanks or self.labels.tags_tokens

    @property
    def columns(self) -> list[Column]:
        """All that it reads of a row."""
        return [*self.text, *self.extras.names]

    @model_validator(mode="after")
    def _can_be_reviewed(self) -> Self:
        if self.review and "target_precision" not in self.labels.takes:
            raise ValueError("only classes have a target precision")
        return self


class Export(Settings):
    format_version: PositiveInt = EXPORT_VERSION
    precision: Literal["fp32", "int8"]
    kept_in_float: tuple[str, ...] = ()  # weights that int8 would have cost too much
    checked_on_dev: bool = False
    source: str = ""  # the checksum of the weights that were exported
    scores: dict[str, tuple[float, float]] = Field(default_factory=dict)  # a task's before and after


class ModelSpec(Settings):
    format_version: PositiveInt = FORMAT_VERSION
    encoder: str
    encoder_revision: str | None
    shape: EncoderShape
    max_length: PositiveInt
    long_texts: LongTexts = "cut"
    strip: Stripped = Field(default_factory=list)
    window_margin: NonNegativeInt = 0  # tokens that a window shares with each neighbour
    precision: Precision
    vectors: Vectors = Vectors()
    tasks: Annotated[dict[str, TaskSpec], Field(min_length=1)]
    export: Export | None = None
    checksums: dict[str, str] = Field(default_factory=dict)  # by file. Format 1 has none.

    @model_validator(mode="after")
    def _fits_its_encoder(self) -> Self:
        deepest = max((task.branch.layers for task in self.tasks.values() if task.branch), default=0)
        pooled = any(task.head.reads_pooler for task in self.tasks.values())
        if (
            self.max_length > self.shape.max_length
            or deepest > self.shape.layers
            or pooled > self.shape.pooler
        ):
            raise ValueError("it asks for more than its encoder has")
        return self

    @property
    def apart(self) -> set[str]:
        return {name for name, task in self.tasks.items() if task.head.pair == "apart"}

    @property
    def tagging(self) -> list[str]:
        """The tasks that label each token."""
        return [name for name, task in self.tasks.items() if task.labels.tags_tokens]

    def require_no_spans(self, tasks: Iterable[str], what: str, fix: str) -> None:
        if found := [name for name in tasks if name in self.tagging]:
            raise MinbertError(f"{what} cannot yet work with spans, and {quoted(found)} finds spans. {fix}")

    @property
    def kinds(self) -> dict[str, AnyKind]:
        return {name: task.labels for name, task in self.tasks.items()}

    @property
    def turns(self) -> dict[str, int]:
        """For `make_batches`: a task with a branch must not change the batches of those that came before."""
        return {name: i + 1 for i, (name, task) in enumerate(self.tasks.items()) if task.branch}

    def with_labels(self, labels: Mapping[str, AnyKind]) -> "ModelSpec":
        tasks = {name: self.tasks[name].model_copy(update={"labels": kind}) for name, kind in labels.items()}
        return self.model_copy(update={"tasks": self.tasks | tasks})

    @property
    def reviews(self) -> dict[str, Review]:
        """Of the tasks that have a target precision."""
        return {name: task.review for name, task in self.tasks.items() if task.review}

    def with_reviews(self, reviews: Mapping[str, Review]) -> "ModelSpec":
        tasks = {
            name: self.tasks[name].model_copy(update={"review": review}) for name, review in reviews.items()
        }
        return self.model_copy(update={"tasks": self.tasks | tasks})

    def with_only(self, names: Iterable[str]) -> "ModelSpec":
        return self.model_copy(update={"tasks": {name: self.task(name) for name in names}})

    @property
    def embeds(self) -> bool:
        return self.export is None or self.export.format_version >= 2

    def require_embedding(self) -> None:
        if not self.embeds:
            raise MinbertError(
                "This export was made by minbert 1.0, and its graph gives no vectors. To embed, use the "
                "model that it came from, or export that model again."
            )

    def in_windows(self, name: str = EMBEDDING) -> bool:
        """Whether a task reads a long text whole. By default spans do, or those in its end would be lost."""
        return self.long_texts == "windows" or (self.long_texts == "auto" and name in self.tagging)

    def most_tokens(self, name: str = EMBEDDING) -> int:
        """Past these, a text is cut."""
        return windows.MOST_TOKENS if self.in_windows(name) else self.max_length

    def extras(self, name: str) -> Extras:
        return NO_EXTRAS if name in (EMBEDDING, FEATURES) else self.task(name).extras

    def stripped(self, name: str, rows: Sequence[Texts]) -> Sequence[Texts]:
        """Without what `strip` names. Spans point into a text as it was given, so theirs stays whole."""
        if not self.strip or name in self.tagging:
            return rows
        needed = "<" if self.strip == ["html"] else ""  # for a text to change, which is quick to see
        return [
            with_texts(row, [stripped(text, self.strip) for text in row]) if needed in "".join(row) else row
            for row in rows
        ]

    def written(self, name: str, rows: Sequence[Texts]) -> Sequence[Texts]:
        """The texts that are tokenized for these rows."""
        return self.extras(name).written(self.stripped(name, rows))

    def sequences(self, name: str, rows: Sequence[Texts]) -> list[Texts]:
        """What the encoder reads for these rows: one each, or two of a pair that is read apart."""
        written = self.written(name, rows)
        return [(text,) for row in written for text in row] if name in self.apart else list(written)

    def width(self, name: str) -> int:
        """How many outputs a row has, for a task or for `EMBEDDING`."""
        return (
            (self.vectors.width or self.shape.hidden) if name == EMBEDDING else self.task(name).labels.width
        )

    def task(self, name: str) -> TaskSpec:
        if name not in self.tasks:
            raise MinbertError(f'This model has no task "{name}". Its tasks are {quoted(self.tasks)}.')
        return self.tasks[name]
