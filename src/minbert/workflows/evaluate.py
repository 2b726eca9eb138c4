"""`evaluate`: score labelled rows, and say what bears on the score."""

from collections.abc import Mapping, Sequence
from typing import Any

from minbert.data.examples import Examples
from minbert.evaluate.model_rows import ModelRows
from minbert.predict.predictor import Predictor, say_cut
from minbert.runtime.console import counted, warn
from minbert.tables.cells import excerpt


def evaluate_rows(
    predictor: Predictor, known: ModelRows, rows: Mapping[str, Examples], given: Sequence[str], details: bool
) -> dict[str, Any]:
    """`given` names the tasks whose rows the user chose."""
    spec, scored = predictor.spec, known.score(predictor, rows, given)
    say_cut(scored.cut, spec)
    for name, examples in rows.items():
        if unseen := spec.kinds[name].unseen(examples.labels):
            first = f'"{excerpt(examples.labels[unseen[0]])}" in {examples.place(unseen[0])}'
            warn(
                f"{name}: {counted(len(unseen), 'row')} with a label never seen in training, counted as "
                f"wrong. The first is {first}."
            )
        if details:
            from minbert.report import forms

            scores = scored.scores["tasks"][name]
            scores |= forms.details(spec.kinds[name], scored.outputs[name], examples, "out_of_fold" in scores)
    return scored.scores
