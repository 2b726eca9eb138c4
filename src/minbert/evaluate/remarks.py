"""What a task's score does and does not say, in sentences, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from minbert.data.splits import FEWEST_FAIR_ROWS
from minbert.runtime.console import counted, say, warn


class Remark(NamedTuple):
    text: str
    is_warning: bool = False


def remarks(scores: Mapping[str, Any]) -> Iterator[Remark]:
    """`scores` is one task's part of a training summary."""
    if repeats := scores.get("repeats"):
        yield _about_repeats(repeats)
    if "groups" in scores:
        yield Remark(
            f"The {scores['n']:,} scored rows come in {counted(scores['groups'], 'group')}. A group is held "
            "out whole, and the interval allows for its rows being alike."
        )
    if hard := scores.get("hard_rows"):
        yield _about_hard_rows(hard)
    if latest := scores.get("latest"):
        yield _about_latest_rows(latest)


def say_remarks(tasks: Mapping[str, Mapping[str, Any]]) -> None:
    for name, scores in tasks.items():
        for remark in remarks(scores):
            (warn if remark.is_warning else say)(f"{name}: {remark.text}")


def _about_repeats(repeats: Mapping[str, Any]) -> Remark:
    start = f"{repeats['rows']:,} of the {repeats['of']:,} labelled rows are copies or near-copies."
    on_new = (
        ""
        if repeats["on_new_texts"] is None
        else f" On new texts the score is {repeats['on_new_texts']:.3f}."
    )
    return Remark(
        f"{start}{on_new} On rows like these, of which as many repeat a text that the model has learned, "
        f"expect about {repeats['on_like_rows']:.3f}."
    )


def _about_hard_rows(hard: Mapping[str, Any]) -> Remark:
    chosen = f"{counted(hard['rows'], 'row was', 'rows were')} labelled for being hard"
    if not hard["scored"]:
        return Remark(f"{chosen}. The model learned from them, but the score rests on the other rows.")
    return Remark(
        f"{chosen}, and fewer than {FEWEST_FAIR_ROWS} were not, so the score includes the hard ones and is "
        "probably too low. Label some rows at random.",
        is_warning=True,
    )


def _about_latest_rows(latest: Mapping[str, Any]) -> Remark:
    if "score" not in latest:
        return Remark(
            "The latest rows have no score of their own: too few rows have an earlier or later date."
        )
    low, high = latest["interval"]
    found = (
        f"On the {latest['n']:,} latest rows, from {latest['from']} on, a model of the earlier ones scores "
        f"{latest['score']:.3f} ({low:.3f} to {high:.3f}). Random rows score {latest['at_random']:.3f}."
    )
    if not latest["is_worse"]:
        return Remark(f"{found} The latest are not clearly worse.")
    return Remark(
        f"{found} The latest are clearly worse, so expect less than the score on rows to come, and label new "
        "rows from time to time.",
        is_warning=True,
    )
