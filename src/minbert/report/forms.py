"""The one table of what a report does for each form of label. A new kind of a known form needs no line."""

from collections.abc import Callable
from typing import Any, NamedTuple

from minbert.data.examples import Examples
from minbert.evaluate.intervals import interval
from minbert.report.class_section import class_details, class_section
from minbert.report.label_set_section import label_set_section
from minbert.report.measures import details_by_class
from minbert.report.number_section import number_section
from minbert.report.section import Section, TaskResults
from minbert.report.span_section import span_details, span_section
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.label_space import Form


class FormReport(NamedTuple):
    section: Callable[[TaskResults[Any]], Section]
    details: Callable[[Any, Outputs, Examples], dict[str, Any]] = lambda kind, outputs, rows: {}


FORMS: dict[Form, FormReport] = {
    "class": FormReport(class_section, class_details),
    "classes": FormReport(label_set_section, details_by_class),
    "number": FormReport(number_section),
    "spans": FormReport(span_section, span_details),
}


def details(kind: Kind, outputs: Outputs, rows: Examples, out_of_fold: bool) -> dict[str, Any]:
    """What `evaluate(details=True)` adds to a task's scores."""
    ends = interval(kind, outputs, rows, out_of_fold)
    return {"interval": list(ends)} | FORMS[kind.form].details(kind, outputs, rows)
