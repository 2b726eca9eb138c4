"""A trained model as users hold it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from minbert.config.schema import Column
from minbert.data.tables import cell_text
from minbert.data.tables.cells import excerpt, native
from minbert.errors import MinbertError, quoted
from minbert.inference.evaluation import Scores, run_and_score
from minbert.inference.labelled import dev_examples, file_examples
from minbert.inference.predictor import Predictor, say_cut
from minbert.runtime.console import counted, say
from minbert.tasks.detail import Detail
from minbert.text.tokenizer import Texts


class Model:
    """Made by `minbert.train` or `minbert.load`."""

    def __init__(self, folder: Path, predictor: Predictor) -> None:
        self.folder = folder
        self._predictor = predictor

    def __repr__(self) -> str:
        return f"Model({os.fspath(self.folder)!r}, tasks={self.tasks})"

    @property
    def tasks(self) -> list[str]:
        return list(self._predictor.spec.tasks)

    def predict(
        self,
        inputs: Iterable[str | Sequence[str]],
        task: str | None = None,
        *,
        top_k: int | None = None,
        probabilities: bool = False,
    ) -> list[dict[str, Any]]:
        """A dict for each text or pair: `prediction`, with `confidence` or a regression's `low` and `high`.

        `task` may be left out when the model has only one. For classes, `top_k` adds the likeliest as `top`,
        and `probabilities` adds that of each.
        """
        task, detail = self._task(task), Detail(top_k, probabilities)
        if isinstance(inputs, str):
            raise MinbertError('predict takes a list of texts. For one text, write ["the text"].')
        spec = self._predictor.spec.tasks[task]
        rows = [_as_texts(item, task, len(spec.text), number) for number, item in enumerate(inputs)]
        result = self._predictor.run({task: rows})
        say_cut(result.cut, self._predictor.spec.max_length)
        return spec.labels.predictions(result.outputs[task], detail)

    def evaluate(
        self,
        data: object = None,
        task: str | None = None,
        *,
        text: Sequence[Column] | None = None,
        label: Sequence[Column] | None = None,
        sheet: str | None = None,
    ) -> Scores:
        """Score a labelled file, list of dicts or data frame; without one, the dev rows of training.

        `text` and `label` name the columns, where they differ from training's.
        """
        spec = self._predictor.spec
        if data is not None:
            task = self._task(task)
            examples = {task: file_examples(spec.tasks[task], data, text, label, sheet)}
        elif text or label or sheet:
            raise MinbertError("Columns and a sheet can be named only together with a file to score.")
        else:
            fix = "To score another file, run: minbert evaluate MODEL FILE --task NAME"
            examples = dev_examples(self.folder, self.tasks if task is None else [self._task(task)], fix)
        result = run_and_score(self._predictor, examples)
        say_cut(result.cut, spec.max_length)
        for name, rows in examples.items():
            if unseen := spec.tasks[name].labels.unseen(rows.labels):
                say(
                    f"{name}: {counted(len(unseen), 'row')} with a label never seen in training, counted as "
                    f'wrong. The first is "{excerpt(rows.labels[unseen[0]])}" in {rows.place(unseen[0])}.'
                )
        return result.scores

    def _task(self, name: str | None) -> str:
        if name is None and len(self.tasks) > 1:
            raise MinbertError(f"Name a task. This model's tasks are {quoted(self.tasks)}.")
        name = self.tasks[0] if name is None else name
        self._predictor.spec.task(name)
        return name


def _as_texts(item: object, task: str, parts: int, number: int) -> Texts:
    item = native(item)
    cells = item if isinstance(item, list | tuple) else [item]
    if len(cells) != parts or any(isinstance(cell, dict | list | tuple) for cell in cells):
        wanted = "one text" if parts == 1 else "a pair of texts"
        raise MinbertError(
            f'The task "{task}" takes {wanted} a row, but inputs[{number}] is "{excerpt(item)}".'
        )
    return tuple(map(cell_text, cells))
