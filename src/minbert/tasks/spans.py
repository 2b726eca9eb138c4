"""Stretches of a text, each of a type. A row's outputs are the spans that were found in it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.data.inputs import Texts
from minbert.errors import MinbertError, quoted
from minbert.tasks.calibration import fit_scaling
from minbert.tasks.classes import label_key, spellings_by_class
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.tasks.kind import Kind, Outputs, Scorer
from minbert.tasks.settings import COLUMNS
from minbert.tasks.span_labels import Span, SpanSet, read_spans
from minbert.tasks.tag_paths import Rules
from minbert.tasks.tags import FLOOR, Found, spans_of, tags_of
from minbert.text.offsets import Offsets
from minbert.text.words import is_inside_a_word

MOST_TYPES = 500
FEW_SPLIT_WORDS = 0.02  # the share of spans that may split a word, for the model never to split one
SURE = FLOOR + 0.1  # a span that is likelier than this does not come and go by rounding

Exact = tuple[int, int, str]  # a span with its type's key


class Spans(Kind):
    kind: Literal["spans"] = "spans"
    types: list[str]
    whole_words: bool = True
    scaling: tuple[float, float] = (1.0, 0.0)  # slope and shift for a span's log odds
    form = "spans"
    takes = frozenset({COLUMNS})
    loss = "path"
    metric = "f1"
    starts_at_prior = True
    tags_tokens = True

    @staticmethod
    def read_labels(cells: LabelCells, separator: str | None) -> list[SpanSet | None]:
        return read_spans(cells)

    @classmethod
    def classes_of(cls, label: SpanSet) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label_key(span.type) for span in label))

    @classmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self:
        spans = [
            (row[0], span) for row, label in zip(train.texts, train.labels, strict=True) for span in label
        ]
        found, name = spellings_by_class(span.type for _, span in spans), train.files[0].table.name
        if not 0 < len(found) <= MOST_TYPES:
            raise MinbertError(
                f"{name}: the training rows have {len(found):,} types of span in {quoted(task.label)}, and a "
                f"task takes from 1 to {MOST_TYPES}. Check that this is the label column."
            )
        split = sum(
            is_inside_a_word(text, span.start) or is_inside_a_word(text, span.end) for text, span in spans
        )
        types = [str(found[key].most_common(1)[0][0]) for key in sorted(found)]
        return cls(types=types, whole_words=split <= FEW_SPLIT_WORDS * len(spans))

    @cached_property
    def index(self) -> dict[str, int]:
        return {label_key(name): number for number, name in enumerate(self.types)}

    @property
    def width(self) -> int:
        return 2 * len(self.types) + 1

    def no_outputs(self, rows: int) -> Outputs:
        return _ragged(() for _ in range(rows))

    def targets(self, labels: Sequence[SpanSet]) -> NDArray[Any]:
        """The outputs of a model that finds just these spans."""
        return _ragged(
            tuple(Found(start, end, self.index[label_key(name)], 1.0) for start, end, name in label)
            for label in labels
        )

    def tags(self, targets: NDArray[Any], tokens: Sequence[Offsets]) -> NDArray[np.int64]:
        return np.concatenate(list(map(tags_of, targets, tokens)))

    def rules(self, tokens: Sequence[Offsets]) -> Rules:
        return Rules.of(tokens, whole_words=self.whole_words)

    def decoded(self, values: Outputs, tokens: Sequence[Offsets]) -> Outputs:
        return _ragged(spans_of(values, tokens, whole_words=self.whole_words))

    def soft_targets(self, outputs: Outputs) -> NDArray[np.float32]:
        raise MinbertError("A model's spans cannot serve as another's targets.")

    def predictions(self, outputs: Outputs, detail: Detail = PLAIN) -> list[Answer]:
        def described(span: Found) -> dict[str, Any]:
            odds = np.exp(self.scaling[0] * _log_odds(span.chance) + self.scaling[1])
            label, sure = self.types[span.type], round(float(odds / (1 + odds)), 6)
            return {"start": span.start, "end": span.end, "label": label, "text": "", "confidence": sure}

        return [{"prediction": list(map(described, spans))} for spans in outputs]

    def quoting(self, answers: list[Answer], rows: Sequence[Texts]) -> list[Answer]:
        for answer, (text,) in zip(answers, rows, strict=True):
            for span in answer["prediction"]:
                span["text"] = text[span["start"] : span["end"]]
        return answers

    def as_label(self, prediction: list[dict[str, Any]]) -> SpanSet:
        return tuple(Span(span["start"], span["end"], span["label"]) for span in prediction)

    def columns(self, detail: Detail) -> list[str]:
        return ["prediction", *(name + "_" * (name in ("prediction", "cut")) for name in self.types)]

    def cells(self, prediction: list[dict[str, Any]]) -> Iterator[Any]:
        yield prediction
        for name in self.types:
            yield "; ".join(span["text"] for span in prediction if span["label"] == name)

    def calibrated(self, outputs: Outputs, labels: Sequence[SpanSet]) -> Self:
        judged = [
            (span.chance, self._exact(span) in truth)
            for spans, truth in zip(_rows(outputs), map(exact, labels), strict=True)
            for span in spans
        ]
        if not judged:
            return self
        chances, right = map(np.array, zip(*judged, strict=True))
        return self.model_copy(update={"scaling": fit_scaling(_log_odds(chances), right)})

    def _compared(self, outputs: Outputs, labels: Sequence[SpanSet]) -> list[tuple[set[Exact], set[Exact]]]:
        """For each row, the spans that it has and those that were found."""
        pairs = zip(labels, _rows(outputs), strict=True)
        return [(exact(found), set(map(self._exact, spans))) for found, spans in pairs]

    def _exact(self, span: Found) -> Exact:
        return span.start, span.end, label_key(self.types[span.type])

    def _counts(self, outputs: Outputs, labels: Sequence[SpanSet]) -> NDArray[np.int64]:
        """[rows, 3]: spans that are right, labelled and found."""
        return np.array(
            [(len(has & said), len(has), len(said)) for has, said in self._compared(outputs, labels)]
        )

    def scorer(self, outputs: Outputs, labels: Sequence[SpanSet]) -> Scorer:
        counts = self._counts(outputs, labels)
        return lambda rows: _scores(*counts[rows].sum(0).tolist())["f1"]

    def metrics(self, outputs: Outputs, labels: Sequence[SpanSet]) -> dict[str, float]:
        return _scores(*self._counts(outputs, labels).sum(0).tolist())

    def by_type(self, outputs: Outputs, labels: Sequence[SpanSet]) -> dict[str, dict[str, float]]:
        """The worst first. `n` counts the labelled spans."""
        right, labelled, found = Counter[str](), Counter[str](), Counter[str]()
        for has, said in self._compared(outputs, labels):
            for counts, spans in ((right, has & said), (labelled, has), (found, said)):
                counts.update(key for _, _, key in spans)
        names = {key: key for key in labelled} | {label_key(name): name for name in self.types}
        scores = {
            name: _scores(right[key], labelled[key], found[key]) | {"n": labelled[key]}
            for key, name in sorted(names.items())
            if labelled[key] or found[key]
        }
        return dict(sorted(scores.items(), key=lambda item: item[1]["f1"]))

    def difference(self, one: Outputs, other: Outputs) -> float:
        gaps = [0.0]
        for row in zip(_rows(one), _rows(other), strict=True):
            first, second = ({span[:3]: span.chance for span in spans} for spans in row)
            alone = [(first | second)[key] for key in first.keys() ^ second.keys()]
            gaps += [abs(first[key] - second[key]) for key in first.keys() & second.keys()]
            gaps += [chance for chance in alone if chance > SURE]
        return max(gaps)

    def shifted(self, outputs: Outputs, before: Outputs, after: Outputs) -> Outputs:
        def changed(found: Sequence[Found], old: Sequence[Found], new: Sequence[Found]) -> tuple[Found, ...]:
            was, now, has = ({span[:3] for span in spans} for spans in (old, new, found))
            added = [span for span in new if span[:3] not in was | has]
            return (*(span for span in found if span[:3] not in was - now), *added)

        return _ragged(map(changed, _rows(outputs), _rows(before), _rows(after)))

    def constant_output(self, labels: Sequence[SpanSet]) -> Outputs:
        """Most tokens are in no span."""
        return np.append(np.log(4 * self.width), np.zeros(self.width - 1)).astype(np.float32)

    def baseline(self, learned_from: Sequence[SpanSet], labels: Sequence[SpanSet]) -> float:
        return 0.0

    def describe(self, labels: Sequence[SpanSet]) -> dict[str, Any]:
        counts = Counter(label_key(span.type) for label in labels for span in label)
        types = {name: counts[key] for key, name in zip(self.index, self.types, strict=True)}
        return {"types": types, "rows_without_spans": sum(not label for label in labels)}

    def disagree(self, labels: Sequence[SpanSet]) -> bool:
        """Repeats may differ in spacing, and so in offsets."""
        return len({tuple(label_key(span.type) for span in label) for label in labels}) > 1

    def shown(self, label: SpanSet) -> str:
        return ", ".join(span.type for span in label) or "no spans"

    def unseen(self, labels: Sequence[SpanSet]) -> list[int]:
        return [
            row for row, label in enumerate(labels) if not self.index.keys() >= set(self.classes_of(label))
        ]


def exact(label: SpanSet) -> set[Exact]:
    return {(start, end, label_key(name)) for start, end, name in label}


def flattened(outputs: Outputs) -> NDArray[Any]:
    """For storing: [spans, 5], each after its row's number."""
    table = [(row, *span) for row, spans in enumerate(_rows(outputs)) for span in spans]
    return np.array(table, np.float64).reshape(-1, 5)


def unflattened(table: NDArray[np.float64], rows: int) -> Outputs:
    found: list[list[Found]] = [[] for _ in range(rows)]
    for row, start, end, number, chance in table.tolist():
        found[int(row)].append(Found(int(start), int(end), int(number), chance))
    return _ragged(map(tuple, found))


def _ragged(rows: Iterable[tuple[Found, ...]]) -> NDArray[Any]:
    return np.fromiter(rows, object)


def _rows(outputs: NDArray[Any]) -> list[tuple[Found, ...]]:
    return outputs.tolist()


def _log_odds(chance: Any) -> Any:
    bounded = np.clip(chance, 1e-9, 1 - 1e-9)
    return np.log(bounded / (1 - bounded))


def _scores(right: int, labelled: int, found: int) -> dict[str, float]:
    f1 = 2 * right / max(labelled + found, 1)
    return {"f1": f1, "precision": right / max(found, 1), "recall": right / max(labelled, 1)}
