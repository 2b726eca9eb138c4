"""The exports of Argilla, doccano, Label Studio and Prodigy, as plain rows. A null label is none."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from minbert.runtime.console import counted
from minbert.tables.cells import cell_text
from minbert.tables.records import keyed_table
from minbert.tables.stretches import worked_stretches
from minbert.tables.table import Table

Record = dict[str, Any]
Records = Callable[[], Iterable[tuple[int, Any]]]  # each with its line

_VERDICTS = {"accept", "reject", "ignore"}
_PRODIGY_LABELS = ("spans", "accept", "cats", "label")
_DOCCANO_LABELS = ("label", "labels", "cats", "entities")
_DOCCANO_KEYS = {"id", "text", "data", "meta", "relations", *_DOCCANO_LABELS}
_VALUES = ("choices", "rating", "number")


def records_table(name: str, unit: str, records: Records) -> Table:
    first = next((record for _, record in records()), None)
    if not isinstance(first, dict):
        return keyed_table(name, unit, records)
    if _is_from_label_studio(first):
        return _label_studio(name, unit, records)
    if "_task_hash" in first and first.get("answer") in _VERDICTS:
        return _prodigy(name, unit, records)
    if isinstance(first.get("fields"), dict) and isinstance(first.get("responses"), dict | list):
        return _mapped(name, unit, records, _from_argilla)
    has_lists = any(isinstance(first.get(key), list) for key in _DOCCANO_LABELS)
    if has_lists and "id" in first and ("Comments" in first or first.keys() <= _DOCCANO_KEYS):
        return _doccano(name, unit, records, is_sure="Comments" in first)
    return keyed_table(name, unit, records)


def _mapped(name: str, unit: str, records: Records, change: Callable[[Record], Record]) -> Table:
    def changed() -> Iterator[tuple[int, Any]]:
        return ((line, change(record) if isinstance(record, dict) else record) for line, record in records())

    return keyed_table(name, unit, changed)


def _from_argilla(record: Record) -> Record:
    """People's commonest answer to each question. `suggestions` are a model's, and stay as they are."""
    flat = {key: value for key, value in record.items() if key not in ("fields", "responses")}
    for key in ("fields", "responses"):
        parts = _by_question(record[key]) if isinstance(record.get(key), list) else record.get(key)
        for part, value in parts.items() if isinstance(parts, dict) else ():
            flat[f"{key}.{part}"] = _commonest(value) if key == "responses" else value
    return flat


def _by_question(responses: list[Any]) -> dict[str, list[Record]]:
    """Argilla 1 has a response for each person, with all of their answers."""
    found: dict[str, list[Record]] = {}
    for response in responses:
        answers = response.get("values") if isinstance(response, dict) else None
        for question, answer in answers.items() if isinstance(answers, dict) else ():
            found.setdefault(question, []).append(response | answer if isinstance(answer, dict) else {})
    return found


def _commonest(responses: Any) -> Any:
    if not isinstance(responses, list) or not all(isinstance(response, dict) for response in responses):
        return responses
    values = [r.get("value") for r in responses if r.get("status") not in ("draft", "discarded")]
    counts = Counter(map(cell_text, values))
    return max(values, key=lambda value: counts[cell_text(value)], default=None)


def _doccano(name: str, unit: str, records: Records, *, is_sure: bool) -> Table:
    """It writes an empty list for a row that nobody has opened, and also for one with nothing to mark.

    Most texts get a class, but many have no span. So for spans, the row's place decides.
    """
    lines, filled, has_spans = [], [], False
    for line, record in records():
        labels = [record.get(key) for key in _DOCCANO_LABELS] if isinstance(record, dict) else []
        lines.append(line)
        filled.append(any(labels))
        has_spans |= any(isinstance(x, list) and bool(x) and isinstance(x[0], list | dict) for x in labels)
    opened = np.array(filled, bool)
    if opened.any() and (has_spans or not is_sure):
        opened, is_clear = worked_stretches(opened)
        places = np.flatnonzero(opened)
        opened[places[0] : places[-1]] |= not is_clear or len(places) == sum(filled) < 20 or not is_sure
    unopened = {line for line, is_opened in zip(lines, opened, strict=True) if not is_opened}

    def read() -> Iterator[tuple[int, Any]]:
        for line, record in records():
            is_blank = line in unopened and isinstance(record, dict)
            yield line, record | {k: None for k in _DOCCANO_LABELS if k in record} if is_blank else record

    table = keyed_table(name, unit, read)
    if unopened:
        table.note_at(
            min(unopened),
            f"{counted(len(unopened), 'row')} with an empty list count as having no label, since doccano "
            'writes that for rows that nobody has opened. If they were all looked at, set coded = "all".',
        )
    return table


def _is_from_label_studio(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and _annotations(record) is not None


def _annotations(task: Record) -> list[Record] | None:
    found = task.get("annotations", task.get("completions"))
    if not isinstance(found, list) or not all(isinstance(item, dict) and "result" in item for item in found):
        return None
    return [item for item in found if not item.get("was_cancelled") and isinstance(item["result"], list)]


def _results(annotation: Record) -> Iterator[tuple[str, Record]]:
    """Each with the name of its control. Relations have none, and a taxonomy's paths become labels."""
    for result in annotation["result"]:
        if isinstance(result, dict) and isinstance(result.get("value"), dict) and "from_name" in result:
            value = result["value"]
            if isinstance(paths := value.get("taxonomy"), list):
                names = [" > ".join(map(str, path)) if isinstance(path, list) else path for path in paths]
                value = value | {"labels" if "start" in value else "choices": names}
            yield str(result["from_name"]), value


def _label_studio(name: str, unit: str, records: Records) -> Table:
    """A column for each field of a task's data, and for each control of its annotations."""
    tasks = [_annotations(record) or [] for _, record in records() if isinstance(record, dict)]
    results = [
        result for annotations in tasks for annotation in annotations for result in _results(annotation)
    ]
    marking = {key for key, value in results if "start" in value}
    # An annotation that has nothing from one of these says that there is nothing to choose or mark.
    listing = sorted(marking | {key for key, value in results if "choices" in value})

    def flat(task: Record) -> Record:
        if not _is_from_label_studio(task):
            return task
        annotations = sorted(_annotations(task) or [], key=lambda item: bool(item.get("ground_truth")))
        labels: Record = {key: [] if annotations else None for key in listing}
        for key, value in _results(annotations[-1]) if annotations else ():
            if key in marking:
                labels[key].append(value)
            else:
                labels[key] = next((value[field] for field in _VALUES if field in value), value)
        return {"id": task.get("id")} | task["data"] | labels

    table = _mapped(name, unit, records, flat)
    if several := sum(len(annotations) > 1 for annotations in tasks):
        table.note(
            f"{name}: {counted(several, 'task has', 'tasks have')} several annotations. The ground truth "
            "or else the last was read."
        )
    return table


def _prodigy(name: str, unit: str, records: Records) -> Table:
    every = [record for _, record in records() if isinstance(record, dict)]
    has_spans, labels = any("spans" in record for record in every), {str(r.get("label")) for r in every}
    is_yes_or_no = len(labels) == 1 and "label" in every[0] and not has_spans
    unaccepted = sum(r.get("answer") not in ("accept", "reject" if is_yes_or_no else "") for r in every)

    def judged(record: Record) -> Record:
        if record.get("answer") == "accept" and not _asks_about_one_span(record):
            # It leaves "spans" out where there are none.
            return record | {"spans": record.get("spans") or []} if has_spans else record
        if record.get("answer") == "reject" and is_yes_or_no:
            return record | {"label": f"not {record['label']}"}
        return record | {key: None for key in _PRODIGY_LABELS if key in record}

    table = _mapped(name, unit, records, judged)
    if unaccepted:
        table.note(f"{name}: {counted(unaccepted, 'row')} that nobody accepted count as having no label.")
    if partial := sum(r.get("answer") == "accept" and _asks_about_one_span(r) for r in every):
        table.note(
            f"{name}: {counted(partial, 'row')} from a yes-or-no recipe count as having no label, since each "
            "confirms one span and says nothing of the rest of its text. Complete them with Prodigy's "
            "ner.silver-to-gold or ner.correct."
        )
    return table


def _asks_about_one_span(record: Record) -> bool:
    """As `ner.teach` and `match` do. The recipes that show a whole text to correct have another view."""
    spans = record.get("spans")
    if not isinstance(spans, list):
        return False
    if "_view_id" in record:
        return record["_view_id"] in ("ner", "spans")
    meta = record.get("meta")
    return len(spans) == 1 and isinstance(meta, dict) and "score" in meta
