"""What a task's score does and does not say, in sentences, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from minbert.data.splits import FEWEST_FAIR_ROWS
from minbert.evaluate.scores import in_words
from minbert.runtime.console import counted, say, warn


class Remark(NamedTuple):
    text: str
    is_warning: bool = False


def remarks(scores: Mapping[str, Any]) -> Iterator[Remark]:
    """`scores` is one task's part of a training summary."""
    if repeats := scores.get("repeats"):
        yield _about_repeats(repeats, scores["metric"])
    if "groups" in scores:
        yield Remark(
            f"The {scores['n']:,} scored rows come in {counted(scores['groups'], 'group')}. A group is held "
            "out whole, and the interval allows for its rows being alike."
        )
    if hard := scores.get("hard_rows"):
        yield _about_hard_rows(hard)
    if latest := scores.get("latest"):
        yield _about_latest_rows(latest, scores["metric"])


def say_remarks(tasks: Mapping[str, Mapping[str, Any]]) -> None:
    for name, scores in tasks.items():
        for remark in remarks(scores):
            (warn if remark.is_warning else say)(f"{name}: {remark.text}")


def _about_repeats(repeats: Mapping[str, Any], metric: str) -> Remark:
    text = f"{repeats['rows']:,} of the {repeats['of']:,} labelled rows are copies or near-copies."
    if on_new := repeats.get("on_new_texts"):
        text += f" On new texts the model scores {in_words(on_new, metric)}."
    return Remark(
        f"{text} On rows like these, of which as many repeat a text that it has learned, expect about "
        f"{in_words(repeats['on_like_rows'], metric)}."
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


def _about_latest_rows(latest: Mapping[str, Any], metric: str) -> Remark:
    if "score" not in latest:
        return Remark(
            "The latest rows have no score of their own: too few rows have an earlier or later date."
        )
    low, high = latest["interval"]
    found = (
        f"On the {latest['n']:,} latest rows, from {latest['from']} on, a model of the earlier ones scores "
        f"{in_words(latest, metric)} ({low:.3f} to {high:.3f}), against {latest['at_random']:.3f} on as many "
        "random rows."
    )
    if not latest["is_worse"]:
        return Remark(f"{found} The latest are not clearly worse.")
    return Remark(
        f"{found} The latest are clearly worse, so expect less than the score on rows to come, and label new "
        "rows from time to time.",
        is_warning=True,
    )
