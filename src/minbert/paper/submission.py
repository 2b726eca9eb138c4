"""`submission`: the six prediction files of Stanford's CS224N, byte for byte in the course's format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from minbert.errors import MinbertError
from minbert.predict.predictor import Predictor, say_cut
from minbert.runtime.console import counted, progress_bar, say
from minbert.runtime.outputs import write_output
from minbert.tables import cell_text, open_table


class CourseTask(NamedTuple):
    source: str
    output: str
    text: tuple[str, ...]
    heading: str
    value: Callable[[Any], object]


_PAIR = ("sentence1", "sentence2")
COURSE_TASKS = {
    "sentiment": CourseTask("ids-sst", "sst", ("sentence",), "Predicted_Sentiment", int),
    "paraphrase": CourseTask("quora", "para", _PAIR, "Predicted_Is_Paraphrase", float),
    "similarity": CourseTask("sts", "sts", _PAIR, "Predicted_Similiary", float),  # the course's spelling
}
_SPLITS = {"dev": "dev", "test": "test-student"}


def write_submission(predictor: Predictor, data: Path, out: Path) -> list[Path]:
    written = []
    for name, task in COURSE_TASKS.items():
        for split, suffix in _SPLITS.items():
            source, target = data / f"{task.source}-{suffix}.csv", out / f"{task.output}-{split}-output.csv"
            if name not in predictor.spec.tasks:
                say(f'Skipping {target.name}: the model has no task "{name}".')
            elif not source.is_file():
                say(f"Skipping {target.name}: there is no {source.name} in {data}.")
            else:
                written.append(_write(predictor, name, source, target))
    if not written:
        raise MinbertError(
            "There is nothing to write. Give --data the folder of the course's files, and a model with the "
            "tasks sentiment, paraphrase or similarity."
        )
    return written


def _write(predictor: Predictor, name: str, source: Path, target: Path) -> Path:
    task, stored = COURSE_TASKS[name], predictor.spec.tasks[name]
    if len(stored.text) != len(task.text):
        raise MinbertError(
            f'The course\'s "{name}" reads {counted(len(task.text), "text")}, and this one does not.'
        )
    table = open_table(source, columns=["id", *task.text])
    at = [table.column(column) for column in ("id", *task.text)]
    rows = [[cell_text(row.cells[i]) for i in at] for row in table.rows()]
    with progress_bar(target.name, len(rows)) as advance:
        result = predictor.run({name: [tuple(row[1:]) for row in rows]}, advance=advance)
    say_cut(result.cut, predictor.spec)
    try:
        values = [
            task.value(answer["prediction"]) for answer in stored.labels.predictions(result.outputs[name])
        ]
    except (ValueError, TypeError) as error:
        raise MinbertError(
            f'The course wants numbers for "{name}", and this model predicts names.'
        ) from error
    lines = [f"{row[0].strip()} , {value} \n" for row, value in zip(rows, values, strict=True)]
    return write_output(target, f"id \t {task.heading} \n" + "".join(lines))
