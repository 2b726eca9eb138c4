"""Task kinds: labels in, predictions out, and the metrics between them. One file a kind."""

from typing import get_args

from minbert.config.schema import TaskConfig
from minbert.errors import MinbertError, quoted
from minbert.tasks.classification import Classification
from minbert.tasks.kind import Kind
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression
from minbert.tasks.settings import ADVICE, settings_used
from minbert.tasks.spans import Spans

AnyKind = Classification | Multilabel | Regression | Spans  # the one list of kinds
KINDS: dict[str, type[AnyKind]] = {kind.model_fields["kind"].default: kind for kind in get_args(AnyKind)}

__all__ = ["KINDS", "AnyKind", "Classification", "Kind", "Multilabel", "Regression", "Spans", "check_kind"]


def check_kind(name: str, task: TaskConfig) -> None:
    """Refuse a kind that there is not, and a setting that the kind has no use for."""
    if task.kind not in KINDS:
        raise MinbertError(f'tasks.{name}.kind is "{task.kind}". The kinds are {quoted(KINDS)}.')
    for setting in settings_used(task):
        if setting not in KINDS[task.kind].takes:
            others = " or ".join(f'"{other}"' for other, kind in KINDS.items() if setting in kind.takes)
            problem = f'tasks.{name}: kind = "{task.kind}" takes no {setting}, which needs kind = {others}.'
            raise MinbertError(f"{problem} {ADVICE.get(setting, 'Remove it, or change the kind.')}")
