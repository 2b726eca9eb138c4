"""Task kinds: labels in, predictions out, and the metrics between them. One file a kind."""

from minbert.tasks.classification import Classification
from minbert.tasks.kind import Kind
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression
from minbert.tasks.spans import Spans

AnyKind = Classification | Multilabel | Regression | Spans
KINDS: dict[str, type[AnyKind]] = {
    "classification": Classification,
    "multilabel": Multilabel,
    "regression": Regression,
    "spans": Spans,
}

__all__ = ["KINDS", "AnyKind", "Classification", "Kind", "Multilabel", "Regression", "Spans"]
