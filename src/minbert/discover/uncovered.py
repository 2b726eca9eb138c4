"""What is new to a model: groups among the texts that it is unsure of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minbert.discover.clusters import Labels, Overlap, cluster, nearest
from minbert.embed.vectors import Embeddings
from minbert.errors import MinbertError, quoted
from minbert.predict.predictor import Predictor
from minbert.tasks.classes import Classes

MOST_NEW = 12  # themes, unless a number is asked for
_NEIGHBOURS = 10
_LOOKED_AT = 0.3  # the least sure share of the texts, and any more that are in real doubt
_REAL_DOUBT = 0.5
_LEAST_DOUBT = 0.2  # of a new theme
_FEWEST = 4  # texts in a new theme
_LINKED = 0.2  # two groups are one if this share of one's neighbours are in the other
_WORTH = 0.1  # of the best group's merit


@dataclass(frozen=True)
class KnownClasses:
    predictor: Predictor
    task: str
    kind: Classes

    @classmethod
    def of(cls, predictor: Predictor, task: str | None) -> Self:
        spec = predictor.spec
        asked = {task: spec.task(task)} if task else spec.tasks
        fitting = {
            name: found.labels
            for name, found in asked.items()
            if isinstance(found.labels, Classes) and len(found.text) == 1 and not found.labels.tags_tokens
        }
        if not fitting:
            raise MinbertError(
                f"--model needs a task that gives classes to single texts, unlike {quoted(asked)}."
            )
        if len(fitting) > 1:
            raise MinbertError(f"The model has the tasks {quoted(fitting)}. Choose one with --task.")
        return cls(predictor, *fitting.popitem())

    @property
    def names(self) -> list[str]:
        return [*map(str, self.kind.classes), *self.kind.parents.values()]

    def answers(self, texts: Sequence[str]) -> tuple[Labels, NDArray[np.float64]]:
        """Each text's likeliest class, and the chance that it is not that. A parent alone covers nothing."""
        outputs = self.predictor.run({self.task: [(text,) for text in texts]}).outputs[self.task]
        is_parent = np.isin(list(map(str, self.kind.classes)), list(self.kind.parents.values()))
        probabilities = self.kind.probabilities(outputs) * ~(is_parent & self.kind.parents_are_classes)
        return probabilities.argmax(1), 1 - probabilities.max(1)


def new_groups(
    known: KnownClasses,
    texts: Sequence[str],
    vectors: Embeddings,
    neighbours: Labels,
    overlap: Overlap,
    seed: int,
    wanted: int | None,
) -> tuple[Labels, list[int]]:
    """Each text's group, and the new groups, the clearest first. The other texts go by their class."""
    classes, doubts = known.answers(texts)
    close = neighbours[:, :_NEIGHBOURS]
    # A new subject makes a whole neighbourhood unsure, and a badly worded text only itself.
    around = (doubts + 2 * doubts[close].mean(1)) / 3
    count = max(round(_LOOKED_AT * len(texts)), int((around > _REAL_DOUBT).sum()), _NEIGHBOURS + 1)
    unsure = np.sort(np.argsort(-around, stable=True)[:count])
    among = nearest([texts[i] for i in unsure], vectors[unsure], overlap)
    found = cluster(among, min(max(round(count**0.5), wanted or 0), count // 2), seed)
    groups = [unsure[members] for members in _joined(among[:, :_NEIGHBOURS], found)]

    # Where most of a table is new, its mean doubt says nothing about the ordinary rows.
    usual = min(doubts.mean(), _LEAST_DOUBT)

    def merit(members: Labels) -> float:
        """Rows that are torn between two old classes have their neighbours in those, and not in the group."""
        if len(members) < _FEWEST or doubts[members].mean() < _LEAST_DOUBT:
            return 0
        return (
            (doubts[members].mean() - usual) * np.isin(close[members], members).mean() * len(members) ** 0.5
        )

    groups.sort(key=merit, reverse=True)
    least = 0 if wanted else _WORTH * merit(groups[0])
    new = [members for members in groups if merit(members) > least][: wanted or MOST_NEW]
    labels = classes + len(new)
    for group, members in enumerate(new):
        labels[members] = group
    return np.unique(labels, return_inverse=True)[1], list(range(len(new)))


def _joined(neighbours: Labels, labels: Labels) -> list[Labels]:
    """Each group's members. A large new subject was cut into several groups, which come together again."""
    labels, count = labels.copy(), labels.max() + 1
    while True:
        links = np.zeros((count, count))
        np.add.at(links, (labels[:, None], labels[neighbours]), 1)
        shares = links / links.sum(1, keepdims=True).clip(min=1) * (1 - np.eye(count))
        if shares.max() < _LINKED:
            return [np.flatnonzero(labels == group) for group in np.unique(labels)]
        first, second = np.unravel_index(shares.argmax(), shares.shape)
        labels[labels == first] = second
