"""The rows of a task's training files that have no label. They show what the model will meet."""

import numpy as np

from minbert.data.examples import Examples
from minbert.data.inputs import Texts, has_text


def unlabelled_sample(train: Examples, most: int) -> list[Texts]:
    """Drawn at random from those with a text, repeats included."""
    rows = [texts for file in train.files for texts in file.unlabelled_texts]
    drawn = (rows[row] for row in np.random.default_rng(0).permutation(len(rows))[: 10 * most].tolist())
    return list(filter(has_text, drawn))[:most]
