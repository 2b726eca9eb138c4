"""Task kinds: labels in, predictions out, and the metrics between them. One file a kind."""

from typing import get_args

from minbert.tasks.classification import Classification
from minbert.tasks.kind import Kind
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression
from minbert.tasks.spans import Spans

AnyKind = Classification | Multilabel | Regression | Spans  # the one list of kinds
KINDS: dict[str, type[AnyKind]] = {kind.model_fields["kind"].default: kind for kind in get_args(AnyKind)}

__all__ = ["KINDS", "AnyKind", "Classification", "Kind", "Multilabel", "Regression", "Spans"]
