"""The graph's final answers against Python's, on made-up outputs of heads."""

import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from minbert.config import HeadConfig
from minbert.export.answers import add_answers
from minbert.export.finishing import finish_heads
from minbert.export.graph import OPSET
from minbert.export.nodes import Value
from minbert.review.novelty import distances_from, novelty, unit_vectors
from minbert.review.threshold import add_marks
from minbert.store.encoder import EncoderShape
from minbert.store.model import ModelSpec, TaskSpec
from minbert.store.review import Review, Threshold
from minbert.store.stored import read_spec
from minbert.tasks.classification import Classification
from minbert.tasks.detail import Detail
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression

ROWS, HIDDEN = 400, 8
CHANCE = np.random.default_rng(0)
CLASSES = {"classes": list("abcde"), "temperature": 1.7}
SETS = CLASSES | {"thresholds": [0.5, 0.2, 0.2, 0.7, 0.9], "set_scaling": (0.3, -0.4)}
KINDS = {
    "one class": Classification(**CLASSES),
    "leans": Classification(**CLASSES, leans=[0, 2, 0.5, 0, 1]),
    "any classes": Multilabel(**SETS, at_least_one=False),
    "at least one": Multilabel(**SETS, at_least_one=True),
    "exclusions": Multilabel(**SETS, at_least_one=True, exclusions=[(0, 1), (1, 2), (1, 4)]),
    "parents": Multilabel(**SETS, at_least_one=True, parents={"b": "a", "c": "b", "d": "a"}),
    "number": Regression(spread=1),
    "bounded number": Regression(spread=1, shift=1e60, scale=2e59, bounds=(0, 1.5e60), margin=1e59),
}
VECTORS = CHANCE.standard_normal((ROWS, 2, HIDDEN), np.float32)
FITTED = Review(target_precision=0.9, centres=unit_vectors(VECTORS[:30].mean(1)).astype("<f2").tobytes())
FITTED = FITTED.model_copy(update={"distances": sorted(distances_from(FITTED, VECTORS[:40]).round(2))})
THRESHOLD = {"threshold": Threshold(confidence=0.6, answered=0.5, precision=0.9)}
REVIEWS = {
    "threshold": FITTED.model_copy(update=THRESHOLD),
    "by label": FITTED.model_copy(update=THRESHOLD | {"by_label": True}),
    "unlabelled centres": FITTED.model_copy(update=THRESHOLD | {"unlabelled_centres": 12}),
    "not supported": FITTED.model_copy(update={"by_label": True}),
    "no rows": Review(target_precision=0.9),
}


def graph_answers(kind, review, outputs):
    task = TaskSpec.model_construct(labels=kind, review=review, head=HeadConfig())
    spec = ModelSpec.model_construct(tasks={"t": task}, shape=EncoderShape.model_construct(hidden=HIDDEN))
    given = {"outputs": outputs, "vectors": VECTORS}
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape) for name, x in given.items()]
    graph = helper.make_graph([], "answers", inputs, [])
    names = add_answers(spec, "t", Value(graph, "outputs"), Value(graph, "vectors"))
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    found = onnxruntime.InferenceSession(model.SerializeToString()).run(names, given)
    return {name.removeprefix("t_"): values for name, values in zip(names, found, strict=True)}


@pytest.mark.parametrize(
    ("kind", "review"),
    [
        *((kind, None) for kind in KINDS),
        *(("leans", review) for review in ("threshold", "no rows")),
        *(("any classes", review) for review in REVIEWS),
        ("parents", "by label"),
    ],
)
def test_the_graph_answers_as_python_does(kind, review):
    kind, review, chance = KINDS[kind], REVIEWS.get(review), np.random.default_rng(1)
    outputs = chance.standard_normal((ROWS, kind.width)) * chance.choice([0, 1, 3, 60, 900], (ROWS, 1))
    outputs = outputs.astype(np.float32)
    expected = kind.predictions(outputs, Detail(probabilities=True))
    if review:
        add_marks(review, kind, outputs, expected, novelty(review, VECTORS))
    found = graph_answers(kind, review, outputs)
    assert found.keys() == expected[0].keys()
    for field, values in found.items():
        wanted = [answer[field] for answer in expected]
        if values.dtype == np.float64:
            wanted = [list(x.values()) for x in wanted] if field == "probabilities" else wanted
            np.testing.assert_allclose(values, wanted, atol=1e-5, rtol=1e-9, err_msg=field)
        elif values.ndim == 2:
            assert [[kind.classes[i] for i in np.flatnonzero(row)] for row in values] == wanted, field
        else:
            assert [kind.classes[x] if field == "prediction" else x for x in values] == wanted, field


def test_a_head_that_reads_extra_columns_answers_in_its_own_graph(tmp_path):
    folder = shutil.copytree(
        Path(__file__).parents[1] / "promises/stored/1.1/whole-export", tmp_path / "export"
    )
    spec = read_spec(folder)
    finish_heads(spec, folder)
    head, chance = onnxruntime.InferenceSession(folder / "head-1.onnx"), np.random.default_rng(2)
    given = {x.name: chance.standard_normal((9, *x.shape[1:]), np.float32) for x in head.get_inputs()}
    outputs, places = head.run(["level_output", "level_prediction"], given)
    kind = spec.kinds["level"]
    assert [kind.classes[i] for i in places] == [answer["prediction"] for answer in kind.predictions(outputs)]
