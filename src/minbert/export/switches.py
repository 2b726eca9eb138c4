"""Makes a graph compute only the outputs that are asked for. ONNX Runtime would run every node."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from minbert.predict.onnx_backend import WANTED

Served = frozenset[int]  # the places of the outputs that need a node or a value


def with_switches(model: ModelProto, together: Iterable[Sequence[str]] = ()) -> ModelProto:
    """Puts the nodes that only some outputs need under an If. By default every output is wanted.

    The outputs in one list of `together` share a switch.
    """
    model = onnx.shape_inference.infer_shapes(model)
    graph, count = model.graph, len(model.graph.output)
    described = {value.name: value for value in (*graph.value_info, *graph.output)}
    groups = _by_outputs_served(graph, together)
    # A program may give a shorter list, which ends before the outputs that it does not know.
    nodes = [
        _constant(f"{WANTED}.zeros", np.zeros(count, np.int64)),
        helper.make_node("Concat", [WANTED, f"{WANTED}.zeros"], [f"{WANTED}.all"], axis=0),
    ]
    # A node serves all that its readers serve, so the groups that serve more come first.
    for served in sorted(filter(None, groups), key=len, reverse=True):
        if len(served) == count:
            nodes += groups[served]
            continue
        outside = (node for other in groups if other and other != served for node in groups[other])
        read = {name for node in outside for name in _read_by(node)}
        read |= {output.name for output in graph.output}
        results = [described[name] for node in groups[served] for name in node.output if name in read]
        nodes += _switched(served, groups[served], results)
    graph.ClearField("node")
    graph.ClearField("value_info")
    graph.node.extend(nodes)
    graph.input.append(helper.make_tensor_value_info(WANTED, TensorProto.INT64, [None]))
    graph.initializer.append(numpy_helper.from_array(np.ones(count, np.int64), WANTED))
    return model


def _read_by(node: NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _read_by(inner)


def _by_outputs_served(graph: GraphProto, together: Iterable[Sequence[str]]) -> dict[Served, list[NodeProto]]:
    serves: dict[str, Served] = defaultdict(frozenset)
    serves.update({output.name: frozenset([place]) for place, output in enumerate(graph.output)})
    for names in together:
        serves |= dict.fromkeys(names, frozenset[int]().union(*(serves[name] for name in names)))
    groups = defaultdict(list)
    for node in reversed(graph.node):
        served = frozenset[int]().union(*(serves[name] for name in node.output))
        groups[served].append(node)
        for name in _read_by(node):
            serves[name] |= served
    return {served: nodes[::-1] for served, nodes in groups.items()}


def _switched(served: Served, nodes: list[NodeProto], results: list[ValueInfoProto]) -> list[NodeProto]:
    """`nodes` under an If, which gives empty `results` when none of the outputs `served` is wanted."""
    name = f"{WANTED}.{'.'.join(map(str, sorted(served)))}"
    names = [result.name for result in results]
    for node in nodes:  # a name may not stand both inside the If and outside it
        for values in (node.input, node.output):
            values[:] = [f"{value}.computed" if value in names else value for value in values]
    skipping = [_constant(f"{result.name}.skipped", _empty(result)) for result in results]
    computed, skipped = (
        helper.make_graph(
            inner, f"{name}.{way}", [], [helper.make_value_info(f"{r.name}.{way}", r.type) for r in results]
        )
        for way, inner in (("computed", nodes), ("skipped", skipping))
    )
    return [
        _constant(f"{name}.places", np.array(sorted(served))),
        helper.make_node("Gather", [f"{WANTED}.all", f"{name}.places"], [f"{name}.each"]),
        helper.make_node("ReduceMax", [f"{name}.each"], [f"{name}.most"], keepdims=0),
        helper.make_node("Cast", [f"{name}.most"], [f"{name}.any"], to=TensorProto.BOOL),
        helper.make_node("If", [f"{name}.any"], names, then_branch=computed, else_branch=skipped),
    ]


def _empty(like: ValueInfoProto) -> np.ndarray:
    """With the same fixed sizes, so that the If's results keep their known shapes. The others are 0."""
    tensor = like.type.tensor_type
    shape = [size.dim_value for size in tensor.shape.dim]
    return np.zeros(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))


def _constant(name: str, array: np.ndarray) -> NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))
