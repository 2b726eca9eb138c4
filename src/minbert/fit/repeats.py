"""Where many rows repeat a text, one score is not enough: a text that comes again has been learned."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import copies_of, recurring_rows
from minbert.data.inputs import Texts
from minbert.tasks.kind import Kind, Outputs

MANY = 0.1  # of the rows
FEW_ENOUGH = 0.02  # of the rows, to leave their held-out answers as they are


def repeat_scores(
    kind: Kind,
    labelled: Examples,
    trained: Examples,
    scored: Examples,
    outputs: Outputs,
    answer: Callable[[Sequence[Texts]], Outputs],
) -> dict[str, Any] | None:
    """None unless many of the `labelled` rows, which include the trained and the scored ones, have a copy.

    For the score on rows like these, the final model's `answer` to copies that it learned stands in for the
    held-out answer to a row that has a copy.
    """
    copies = copies_of(labelled.texts, labelled.keys)
    has_copy, recurs = np.bincount(copies)[copies] > 1, recurring_rows([labelled], copies)
    if has_copy.mean() < MANY:
        return None
    is_new = ~np.isin(scored.keys, labelled.keys[recurs])
    held_together = labelled.keys[has_copy & ~recurs]
    stays = ~np.isin(scored.keys, held_together)
    like_outputs, like_labels = outputs, scored.labels
    learned = trained.take(np.isin(trained.keys, held_together)).sample(int((~stays).sum()))
    if len(learned) > FEW_ENOUGH * len(scored):
        like_outputs = np.concatenate([outputs[stays], answer(learned.texts)])
        like_labels = scored.take(stays).labels + learned.labels
    found: dict[str, Any] = {"rows": int(has_copy.sum()), "of": len(labelled)}
    if is_new.any():
        found["on_new_texts"] = kind.metrics(outputs[is_new], scored.take(is_new).labels)
    return found | {"on_like_rows": kind.metrics(like_outputs, like_labels)}
