"""Parents in a comparison. A model answers a parent with its child, and people name only the child."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from minbert.tasks.classes import Label, label_key
from minbert.tasks.label_sets import LabelSet, label_set, unknown_in


def on_one_level(ancestors_by_model: Sequence[Mapping[str, Sequence[Label]]]) -> Callable[[Any], Any]:
    """A function that makes labels and answers comparable.

    A parent is left out, as in a model's own score. One that some model has as a plain class stays, and
    comes with each of its children.
    """
    parents = [set(map(label_key, chain(*ancestors.values()))) for ancestors in ancestors_by_model]
    plain = (ancestors.keys() - keys for ancestors, keys in zip(ancestors_by_model, parents, strict=True))
    left_out = set().union(*parents).difference(*plain)

    def levelled(label: LabelSet) -> LabelSet:
        above = (ancestors.get(label_key(name), ()) for name in label for ancestors in ancestors_by_model)
        names = {label_key(name): name for name in chain(label, *above)}
        unknown = (name for name in unknown_in(label) if label_key(name) not in left_out | names.keys())
        return label_set((name for key, name in names.items() if key not in left_out), unknown)

    return levelled if any(parents) else lambda label: label
