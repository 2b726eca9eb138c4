"""Figures and findings in words, the same in a terminal, on the page and in the workbook."""

import calendar
from collections.abc import Iterator

import numpy as np

from minbert.errors import quoted
from minbert.runtime.console import counted
from minbert.shares.changes import RISK, Change, Side
from minbert.shares.estimate import Estimator
from minbert.shares.task_shares import TOO_SMALL, Figure, TaskShares
from minbert.store.sample import FEWEST_ROWS
from minbert.tasks.quantities import Quantities

LABEL_MORE = "Label rows of this table with predict --worksheet, and run update."
ABOUT_INTERVALS = (
    "Each 95% interval is about this table: it is where the figure would lie if people labelled every row."
)


def amount(value: float, quantities: Quantities, unit: str = "%") -> str:
    if quantities.are_shares:
        return f"{100 * value:.1f}{unit}"
    return f"{value:,.{max(0, 2 - int(np.floor(np.log10(quantities.unit))))}f}"


def interval(figure: Figure, quantities: Quantities) -> str:
    if figure.low is None or figure.high is None:
        return figure.note
    return f"{amount(figure.low, quantities, '')} to {amount(figure.high, quantities, '')}"


def figure_text(figure: Figure, quantities: Quantities) -> str:
    if figure.share is None:
        return TOO_SMALL
    return f"{amount(figure.share, quantities)} ({interval(figure, quantities)})"


def period_text(level: str, every: str) -> str:
    is_a_month = every == "month" and level[-2:].isdigit()
    return f"{calendar.month_name[int(level[-2:])]} {level[:-3]}" if is_a_month else level


def headline(task: TaskShares) -> str:
    quantities, shares = task.quantities, task.breakdowns[0].estimates.share[0]
    if task.breakdowns[0].is_too_small[0]:
        return f"With only {counted(task.rows, 'row')}, the table is too small for a figure."
    if not quantities.are_shares:
        return f"The mean {task.name} of {task.rows:,} rows is {amount(shares[0], quantities)}."
    top = [place for place in task.order if place in quantities.top][:3]
    *others, last = [f'"{quantities.names[place]}" ({amount(shares[place], quantities)})' for place in top]
    listed = f"are {', '.join(others)} and {last}" if others else f"is {last}"
    return f"The commonest in {task.rows:,} rows {listed}."


def finding(change: Change, quantities: Quantities) -> str:
    side, rest, every = change.side, change.rest, change.dimension.every
    share, other = amount(side.share, quantities), amount(rest.share, quantities)
    claim = (
        f'"{change.name}" was {share} of rows'
        if quantities.are_shares
        else f"the mean {change.task} was {share}"
    )
    if not every:
        elsewhere = (
            f'where it is "{rest.levels[0]}"'
            if len(rest.levels) == 1
            else f"in {len(rest.levels):,} other groups"
        )
        text = f'{claim} where {change.dimension.name} is "{side.levels[0]}", against {other} {elsewhere}.'
    elif rest.levels[-1] < side.levels[0]:
        direction = "up" if side.share > rest.share else "down"
        text = f"{claim} {_when(side, every)}, {direction} from {other} {_when(rest, every)}."
    else:
        is_around = rest.levels[0] < side.levels[0]
        text = f"{claim} {_when(side, every)}, against {other} {_when(rest, every, 'other ' * is_around)}."
    text = "".join(f'where {column} is "{level}", ' for column, level in change.within.items()) + text
    if change.interval:
        least, most = (amount(bound, quantities, "") for bound in sorted(map(abs, change.interval)))
        size = f"{least} to {most}" if all(change.interval) else f"up to {most}"
        text += f" The difference is {size}{' points' * quantities.are_shares}."
    else:
        text += " These figures are uncorrected."
    if change.mix:
        text += f" The changing mix of {change.mix} explains most of it."
    return text[0].upper() + text[1:]


def _when(side: Side, every: str, other: str = "") -> str:
    first, last = (period_text(side.levels[end], every) for end in (0, -1))
    if len(side.levels) == 1:
        return f"{'on' if every == 'day' else 'in'} {first}"
    return f"in the {len(side.levels):,} {other}{every}s from {first} to {last}"


def about_changes(task: TaskShares) -> str:
    if not task.changes:
        return (
            f"No difference is more than noise, among {counted(task.comparisons, 'comparison')}. A small "
            "one, or one in a class that the model often misses, may go unseen."
        )
    return (
        f"Of {counted(task.comparisons, 'comparison')}, {counted(len(task.changes), 'is', 'are')} more than "
        f"noise. Chance alone would give a finding in at most {RISK:.0%} of tables. A change and its 95% "
        "interval are about the population that the rows were drawn from."
    )


def basis(estimator: Estimator) -> Iterator[str]:
    """What the figures rest on."""
    tally = estimator.tally
    if tally.labelled_rows:
        yield f"People's labels on {counted(tally.labelled_rows, 'row')} count as they are."
    if tally.sample and (more := estimator.rows_to_halve_the_margin()):
        yield (
            f"The model's bias was measured on {tally.sample.rows:,} labelled rows that it had not seen, and "
            "taken out. That holds if those rows were drawn at random."
        )
        about = round(more, min(0, 2 - len(str(more))))
        yield f"Labelling about {about:,} more rows at random would halve the overall margins."


def caveats(estimator: Estimator) -> Iterator[str]:
    """Why figures are uncorrected, or less sure."""
    tally = estimator.tally
    if estimator.differs and estimator.rows_to_halve_the_margin():
        yield (
            "These texts differ from the labelled rows, so the model's bias may differ too. The margins are "
            f"wider for that, but may still be too narrow. {LABEL_MORE}"
        )
    uncorrected = ~estimator.is_corrected & (estimator.whole.guessed[0] > 0)
    if not uncorrected.any():
        return
    start = "These figures are uncorrected, so they have no interval and may be far off."
    if not tally.sample:
        yield (
            f"{start} They count the model's answers, since it has no fair sample: at least {FEWEST_ROWS} "
            "labelled rows, drawn at random and held out. A model from minbert 1.1 or earlier kept none. "
            f"{LABEL_MORE}"
        )
    elif estimator.is_unlike:
        yield f"{start} The texts are unlike those on which the model's bias was measured. {LABEL_MORE}"
    else:
        names = quoted(tally.quantities.names[place] for place in np.flatnonzero(uncorrected))
        yield (
            f"The figures of {names} are uncorrected, since fewer than {FEWEST_ROWS} random rows were "
            f"checked for them. {LABEL_MORE}"
        )
