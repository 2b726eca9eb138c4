"""`shares`, from a table to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from minbert.config.schema import Column
from minbert.errors import MinbertError, quoted
from minbert.predict.answers import locate, text_columns
from minbert.predict.predictor import Predictor
from minbert.runtime.console import counted
from minbert.shares.breakdowns import breakdowns
from minbert.shares.cells import Cells, read_cells
from minbert.shares.changes import RISK, Change, find_changes
from minbert.shares.counting import Count, count_rows
from minbert.shares.estimate import Estimator
from minbert.shares.labels import GivenLabels
from minbert.shares.result import Shares
from minbert.shares.tally import Tally
from minbert.shares.task_shares import TaskShares
from minbert.shares.wording import basis, caveats
from minbert.store.model import ModelSpec
from minbert.tables import Table, cell_text, open_table
from minbert.tasks.quantities import quantities_of
from minbert.worksheet.columns import with_its_header

MOST_FIGURES = 300_000  # of the finest breakdown
QUOTED_CHARACTERS = 200


@dataclass(frozen=True)
class Request:
    tasks: Sequence[str] = ()
    by: Sequence[Column] = ()
    date: Column | None = None
    every: str | None = None
    weight: Column | None = None
    columns: Sequence[Column] = ()
    quote: bool = False
    sheet: str | None = None
    encoding: str | None = None


def find_shares(predictor: Predictor, source: object, request: Request) -> Shares:
    if request.every and request.date is None:
        raise MinbertError("--every needs dates. Name their column with --date.")
    spec = predictor.spec
    table, places = _open(spec, source, request)
    cells = read_cells(table, request.by, request.date, request.every or "month", request.weight)
    counts = {}
    for name, read in places.items():
        task = spec.tasks[name]
        quantities = quantities_of(task.labels)
        assert quantities
        if (figures := len(cells.keys) * len(quantities.names)) > MOST_FIGURES:
            raise MinbertError(
                f"{name} would have {figures:,} figures, over the limit of {MOST_FIGURES:,}. Leave a --by "
                "column out, or choose a longer period with --every."
            )
        labels = GivenLabels(task, table, read[: len(task.text)])
        counts[name] = Count(read, labels, Tally(quantities, task.sample, len(cells.keys), spec.shape.hidden))
    count_rows(predictor, table, cells, counts)
    tasks = [_with_remarks(name, table, cells, count, RISK / len(counts)) for name, count in counts.items()]
    if request.quote:
        tasks = [
            replace(
                task,
                changes=_quoting(task.changes, table, places[task.name][: len(spec.task(task.name).text)]),
            )
            for task in tasks
        ]
    weight = None if request.weight is None else table.columns[table.column(request.weight)]
    return Shares(
        table.name, table.unit, cells.dimensions, weight, tasks, [*table.notes, *cells.notes], cells.warnings
    )


def _open(spec: ModelSpec, source: object, request: Request) -> tuple[Table, dict[str, Sequence[int]]]:
    """The table, and where the inputs of each task that it suits are."""
    with_shares = [name for name, kind in spec.kinds.items() if quantities_of(kind)]
    spec.require_no_spans(
        request.tasks if with_shares else spec.tasks, "shares", "Name a task with classes or scores."
    )
    wanted = text_columns(spec.with_only(request.tasks or with_shares), request.tasks, request.columns)
    named = [column for column in (*request.by, request.date, request.weight) if isinstance(column, str)]
    headers = {spec.tasks[name].header for name in wanted}
    header = True if named else headers.pop() if len(headers) == 1 and not request.columns else None
    needed = list(dict.fromkeys(chain(*wanted.values(), named)))
    table = open_table(source, columns=needed, sheet=request.sheet, header=header, encoding=request.encoding)
    table = with_its_header(table)
    return table, locate(spec, table, wanted, all_needed=bool(request.tasks), option="--column")


def task_shares(name: str, cells: Cells, tally: Tally, risk: float) -> TaskShares:
    """`risk` is that of any finding by chance alone."""
    estimator = Estimator(tally)
    found = list(breakdowns(estimator, cells))
    changes, comparisons = find_changes(name, estimator, cells, found, risk)
    changes.sort(key=lambda change: (not change.dimension.every, bool(change.mix), -change.z))
    notes, warnings = list(basis(estimator)), list(caveats(estimator))
    more = estimator.rows_to_halve_the_margin()
    return TaskShares(name, tally.quantities, found, changes, comparisons, more, notes, warnings)


def _with_remarks(name: str, table: Table, cells: Cells, count: Count, risk: float) -> TaskShares:
    if not count.tally.sums.rows.any():
        columns = quoted(table.columns[place] for place in count.places)
        raise MinbertError(
            f"{table.name} has no row with a text in {columns}. Name the column with --column."
        )
    shares = task_shares(name, cells, count.tally, risk)
    if count.blank_rows:
        shares.notes.append(
            f"{counted(count.blank_rows, 'row has', 'rows have')} no text, and no part in any figure."
        )
    shares.notes.extend(count.labels.notes)
    shares.warnings.extend(count.labels.warnings)
    return shares


def _quoting(changes: Sequence[Change], table: Table, places: Sequence[int]) -> list[Change]:
    wanted = {line for change in changes for line in change.lines}
    texts = {
        row.line: " | ".join(cell_text(row.cells[place]) for place in places)
        for row in table.rows()
        if row.line in wanted
    }

    def quotes(change: Change) -> Iterator[str]:
        for text in dict.fromkeys(" ".join(texts[line].split()) for line in change.lines):
            yield text if len(text) <= QUOTED_CHARACTERS else f"{text[:QUOTED_CHARACTERS].rsplit(' ', 1)[0]}…"

    return [replace(change, quotes=list(quotes(change))) for change in changes]
