"""The columns that predicting adds to a table, wherever the table came from and wherever it goes."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass

from minbert.config.schema import Column
from minbert.data.examples import extra_places
from minbert.data.inputs import Texts, as_input
from minbert.errors import MinbertError, quoted
from minbert.predict.answering import Answering, answer_fields
from minbert.predict.predictor import WINDOW_ROWS, Predictor
from minbert.runtime.console import counted, progress_bar, say
from minbert.store.model import ModelSpec
from minbert.tables import Cell, Row, Table, cell_text
from minbert.tasks.detail import PLAIN, Answer, Detail, cells

WINDOW_CHARACTERS = 4_000_000  # long texts fill a window before its rows do
EXPLAINED_ROWS = 128  # in a window. They are slow, and the progress bar should keep moving.


@dataclass(frozen=True)
class Answers:
    predictor: Predictor
    table: Table
    places: dict[str, Sequence[int]]  # in a row, of each task's texts and then its extra columns
    detail: Detail

    def __post_init__(self) -> None:
        present = set(self.table.columns)
        if taken := [name for name in self.columns if name in present]:
            raise MinbertError(
                f"{self.table.name} already has a column {quoted(taken)}. Rename or remove it."
            )

    @property
    def fields(self) -> list[tuple[str, str]]:
        """The task and the field of each added column."""
        tasks = self.predictor.spec.tasks
        return [(name, field) for name in self.places for field in answer_fields(tasks[name], self.detail)]

    @property
    def columns(self) -> list[str]:
        return [f"{task}_{field}" for task, field in self.fields]

    def windows(self, *, show_bar: bool = True) -> Generator[list[tuple[Row, list[Cell]]], None, None]:
        """Every row in order with its added cells, as many at a time as memory should hold."""
        answering = Answering(self.predictor, self.places, self.detail)
        blank, first_cut = 0, None
        with progress_bar("Predicting", None, show_bar) as advance:
            for rows in _windows(self.table, EXPLAINED_ROWS if self.detail.explain else WINDOW_ROWS):
                inputs = {task: self.inputs(task, rows) for task in self.places}
                by_task = answering.answer(inputs, lambda done: advance(done / len(self.places)))
                added: list[list[Cell]] = [[] for _ in rows]
                blanks, cuts = set(), []
                for task, answers in by_task.items():
                    blanks.update([i for i, answer in enumerate(answers) if answer["prediction"] is None])
                    cuts += [i for i, answer in enumerate(answers) if answer.get("cut")]
                    for row_cells, more in zip(added, self._cells_of_all(task, answers), strict=True):
                        row_cells += more
                blank += len(blanks)
                first_cut = first_cut or (rows[min(cuts)] if cuts else None)
                yield list(zip(rows, added, strict=True))
        if blank:
            how_many = counted(blank, "row has", "rows have")
            say(f"{self.table.name}: {how_many} no text, and so no label.")
        for note in self.table.notes:
            say(note)
        answering.say_marked()
        first = f"The first is at {self.table.place(first_cut.line)}." if first_cut else ""
        answering.finish(
            first if self.detail.mark_cut else f"{first} --mark-cut adds a column that shows all."
        )

    def _cells_of_all(self, task: str, answers: list[Answer]) -> list[Iterable[Cell]]:
        """Most answers are flat already: their fields are the columns."""
        fields = answer_fields(self.predictor.spec.tasks[task], self.detail) if self.detail == PLAIN else None
        return [answer.values() if [*answer] == fields else self.cells(task, answer) for answer in answers]

    def cells(self, task: str, answer: Answer) -> list[Cell]:
        kind = self.predictor.spec.kinds[task]
        if answer["prediction"] is not None:
            return list(cells(answer, self.detail, kind.cells))
        filled = {field: value for field, value in answer.items() if value is not None}
        return [*[None] * len(kind.columns(self.detail)), *cells(filled, self.detail, kind.cells)]

    def inputs(self, task: str, rows: Sequence[Row]) -> list[Texts]:
        task_spec, places = self.predictor.spec.tasks[task], self.places[task]
        columns = [[row.cells[place] for row in rows] for place in places]
        if len(places) == len(task_spec.text):
            return list(zip(*(map(cell_text, column) for column in columns), strict=True))
        inputs = [as_input(cells, len(task_spec.text)) for cells in zip(*columns, strict=True)]
        task_spec.extras.require_numbers(inputs, lambda row: self.table.place(rows[row].line))
        return inputs


def text_columns(spec: ModelSpec, tasks: Sequence[str], columns: Sequence[Column]) -> dict[str, list[Column]]:
    """Each task to answer, with the columns that it reads: `columns`, or else those of its training."""
    return {name: list(columns) or spec.tasks[name].text for name in fitting_tasks(spec, tasks, len(columns))}


def fitting_tasks(spec: ModelSpec, tasks: Sequence[str], parts: int) -> list[str]:
    """The tasks asked for, or else all, that take so many texts. With 0 parts, any number will do."""
    asked = list(dict.fromkeys(tasks or spec.tasks))
    fitting = [name for name in asked if parts in (len(spec.task(name).text), 0)]
    if not fitting or (tasks and fitting != asked):
        name = next(name for name in asked if name not in fitting)
        raise MinbertError(
            f'The task "{name}" reads {counted(len(spec.tasks[name].text), "text")} a row, not {parts}. '
            "Give a column or text for each, and predict tasks on single texts and on pairs separately."
        )
    return fitting


def locate(
    spec: ModelSpec, table: Table, wanted: dict[str, list[Column]], *, all_needed: bool, option: str
) -> dict[str, Sequence[int]]:
    """Where the tasks' texts and extra columns are. `option` is how the caller's user names a column."""
    found: dict[str, Sequence[int]] = {}
    errors = {}
    for name, columns in wanted.items():
        try:
            found[name] = [table.column(column) for column in columns]
        except MinbertError as error:
            errors[name] = error
    if errors and (all_needed or not found):
        raise MinbertError(f"{next(iter(errors.values()))} Name the text's column with {option}.")
    if errors:
        say(f"Leaving out {quoted(errors)}: {table.name} lacks the text columns.")
    return {name: [*texts, *extra_places(table, spec.extras(name).names)] for name, texts in found.items()}


def _windows(table: Table, most_rows: int = WINDOW_ROWS) -> Iterator[list[Row]]:
    rows: list[Row] = []
    characters = 0
    for row in table.rows():
        rows.append(row)
        for cell in row.cells:
            if isinstance(cell, str):
                characters += len(cell)
        if len(rows) == most_rows or characters > WINDOW_CHARACTERS:
            yield rows
            rows, characters = [], 0
    if rows:
        yield rows
