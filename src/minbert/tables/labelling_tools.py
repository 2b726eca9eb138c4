"""The exports of Label Studio and Prodigy, as plain rows. Those of doccano are plain already."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from minbert.runtime.console import counted
from minbert.tables.records import keyed_table
from minbert.tables.table import Table

Record = dict[str, Any]
Records = Callable[[], Iterable[tuple[int, Any]]]  # each with its line

_VERDICTS = {"accept", "reject", "ignore"}
_PRODIGY_LABELS = ("spans", "accept", "cats", "label")
_VALUES = ("choices", "rating", "number")


def records_table(name: str, unit: str, records: Records) -> Table:
    first = next((record for _, record in records()), None)
    if _is_from_label_studio(first):
        return _label_studio(name, unit, records)
    if isinstance(first, dict) and "_task_hash" in first and first.get("answer") in _VERDICTS:
        return _prodigy(name, unit, records)
    return keyed_table(name, unit, records)


def _is_from_label_studio(record: object) -> bool:
    return (
        isinstance(record, dict) and isinstance(record.get("data"), dict) and _annotations(record) is not None
    )


def _annotations(task: Record) -> list[Record] | None:
    found = task.get("annotations", task.get("completions"))
    if not isinstance(found, list) or not all(isinstance(own, dict) and "result" in own for own in found):
        return None
    return [own for own in found if not own.get("was_cancelled") and isinstance(own["result"], list)]


def _results(annotation: Record) -> Iterator[tuple[str, Record]]:
    """Each with the name of its control. Relations have none."""
    for own in annotation["result"]:
        if isinstance(own, dict) and isinstance(own.get("value"), dict) and "from_name" in own:
            yield str(own["from_name"]), own["value"]


def _label_studio(name: str, unit: str, records: Records) -> Table:
    """A column for each field of a task's data, and for each control of its annotations."""
    tasks = [_annotations(record) or [] for _, record in records() if isinstance(record, dict)]
    marking = {key for own in tasks for one in own for key, value in _results(one) if "start" in value}

    def flat(task: Any) -> Any:
        if not _is_from_label_studio(task):
            return task
        annotations = sorted(_annotations(task) or [], key=lambda own: bool(own.get("ground_truth")))
        labels: Record = {key: [] if annotations else None for key in sorted(marking)}
        for key, value in _results(annotations[-1]) if annotations else ():
            if key in marking:
                labels[key].append(value)
            else:
                labels[key] = next((value[own] for own in _VALUES if own in value), value)
        return {"id": task.get("id")} | task["data"] | labels

    table = keyed_table(name, unit, lambda: ((line, flat(record)) for line, record in records()))
    if several := sum(len(own) > 1 for own in tasks):
        table.note(
            f"{name}: {counted(several, 'task has', 'tasks have')} several annotations. The ground truth "
            "or else the last was read."
        )
    return table


def _prodigy(name: str, unit: str, records: Records) -> Table:
    every = [record for _, record in records() if isinstance(record, dict)]
    has_spans, labels = any("spans" in own for own in every), {str(own.get("label")) for own in every}
    is_yes_or_no = len(labels) == 1 and "label" in every[0] and not has_spans
    unaccepted = sum(own.get("answer") not in ("accept", "reject" if is_yes_or_no else "") for own in every)

    def judged(record: Any) -> Any:
        if not isinstance(record, dict):
            return record
        if record.get("answer") == "accept":  # it leaves "spans" out where there are none
            return record | {"spans": record.get("spans") or []} if has_spans else record
        if record.get("answer") == "reject" and is_yes_or_no:
            return record | {"label": f"not {record['label']}"}
        return record | {key: None for key in _PRODIGY_LABELS if key in record}

    table = keyed_table(name, unit, lambda: ((line, judged(record)) for line, record in records()))
    if unaccepted:
        table.note(f"{name}: {counted(unaccepted, 'row')} that nobody accepted count as having no label.")
    return table
