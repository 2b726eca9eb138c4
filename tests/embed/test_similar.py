import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from minbert.embed import similar


def together(labels):
    return labels[:, None] == labels


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("tile", [7, 64, 1000])
@pytest.mark.parametrize("threshold", [0.5, 0.95, 0.98])
def test_tiles_give_the_groups_that_the_whole_matrix_gives(monkeypatch, tile, threshold):
    monkeypatch.setattr(similar, "TILE", tile)
    vectors = unit(np.random.default_rng(0).normal(size=(150, 4)))
    _, expected = connected_components(vectors @ vectors.T >= threshold, directed=False)
    assert (together(similar.link(vectors, threshold)) == together(expected)).all()


def test_equal_vectors_pass_a_threshold_of_one():
    vectors = unit(np.random.default_rng(0).normal(size=(50, 384)))
    labels = similar.link(np.concatenate([vectors, vectors]), 1)
    assert (labels[:50] == labels[50:]).all()
    assert len(set(labels)) == 50
