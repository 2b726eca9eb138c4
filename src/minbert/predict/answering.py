"""From a predictor's result to answers. Files, frames, Python and the server all come through here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from minbert.predict.explanations import explanations
from minbert.predict.predictor import Predictor, Result, say_cut
from minbert.review import threshold as review
from minbert.review.drift import drifts
from minbert.runtime.console import say, warn
from minbert.store.model import TaskSpec
from minbert.tasks.detail import Answer, Detail
from minbert.text.tokenizer import Texts


def answers_from(
    predictor: Predictor, task: str, rows: Sequence[Texts], result: Result, detail: Detail
) -> list[Answer]:
    """`result` is of these rows, from a run `with_novelty`. An answer with no label holds None."""
    task_spec, outputs = predictor.spec.tasks[task], result.outputs[task]
    answers = task_spec.labels.quoting(task_spec.labels.predictions(outputs, detail), rows)
    answers = [
        answer if task_spec.answers(row) else dict.fromkeys(answer)
        for answer, row in zip(answers, rows, strict=True)
    ]
    if task_spec.review:
        review.add_marks(task_spec.review, task_spec.labels, outputs, answers, result.novelty[task])
    if "explanation" in _asked_for(task_spec, detail):
        for answer, words in zip(answers, explanations(predictor, task, rows, outputs), strict=True):
            answer["explanation"] = words
    for answer, is_cut in zip(answers, result.is_cut[task].tolist(), strict=True):
        if is_cut or detail.mark_cut:
            answer["cut"] = is_cut
    return answers


def answer_fields(task: TaskSpec, detail: Detail) -> list[str]:
    """The names of an answer's cells in a table."""
    marks = review.empty_marks(task.review) if task.review else ()
    return [*task.labels.columns(detail), *marks, *_asked_for(task, detail)]


def example_answer(task: TaskSpec, detail: Detail) -> Answer:
    """A made-up one, which shows each field's type."""
    (answer,) = task.labels.predictions(task.labels.no_outputs(1), detail)
    marks = review.empty_marks(task.review) if task.review else {}
    return answer | marks | _asked_for(task, detail)


def _asked_for(task: TaskSpec, detail: Detail) -> Answer:
    """The fields that come last, each with an empty value. Spans are their own explanation."""
    explained = detail.explain and not task.labels.tags_tokens
    return ({"explanation": []} if explained else {}) | ({"cut": False} if detail.mark_cut else {})


class Answering:
    """One batch of rows, answered a part at a time. `finish` says what holds for the whole."""

    def __init__(self, predictor: Predictor, tasks: Iterable[str], detail: Detail) -> None:
        self.predictor, self.detail = predictor, detail
        self._cut, self._drifts = 0, drifts(predictor.spec, tasks)
        self._reasons: dict[str, Counter[str]] = defaultdict(Counter)  # by task. "" counts those that pass.

    def answer(
        self, inputs: Mapping[str, Sequence[Texts]], advance: Callable[[int], None] | None = None
    ) -> dict[str, list[Answer]]:
        result = self.predictor.run(inputs, advance=advance, with_novelty=True)
        self._cut += result.cut
        answers = {
            task: answers_from(self.predictor, task, rows, result, self.detail)
            for task, rows in inputs.items()
        }
        for task, drift in self._drifts.items():
            drift.add(answers[task])
        for task in result.novelty:
            self._reasons[task].update(answer["review_reason"] for answer in answers[task])
        return answers

    def say_marked(self) -> None:
        for task, reasons in self._reasons.items():
            rows, marked = reasons.total(), reasons.total() - reasons[""]
            why = ", ".join(f"{reasons[reason]:,} {reason}" for reason in review.REASONS if reasons[reason])
            if rows > 1:
                say(f"{task}: {marked:,} of {rows:,} rows are marked for review{why and f' ({why})'}.")

    def finish(self, about_cuts: str) -> None:
        say_cut(self._cut, self.predictor.spec, about_cuts)
        for drift in self._drifts.values():
            if drift.is_alarming:
                warn(drift.warning)
