"""Arithmetic that appends its nodes to an ONNX graph, so that a formula reads as it does in NumPy."""

from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
from onnx import GraphProto, helper, numpy_helper


@dataclass(frozen=True)
class Value:
    """A tensor of a graph. Python's floats become float64 beside it, and its integers int64."""

    graph: GraphProto
    name: str

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        inputs = [x.name if isinstance(x, Value) else self.constant(x).name for x in (self, *others)]
        return self._node(operator, inputs, attributes)

    def constant(self, values: Any) -> "Value":
        return self._node("Constant", [], {"value": numpy_helper.from_array(np.asarray(values))})

    def _node(self, operator: str, inputs: list[str], attributes: dict[str, Any]) -> "Value":
        name = f"answers.{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return Value(self.graph, name)

    def cast(self, dtype: type) -> "Value":
        return self.apply("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reduce(self, how: str, axis: int = -1, *, keep: bool = False) -> "Value":
        return self.apply(f"Reduce{how}", [axis], keepdims=int(keep))

    def expand(self, axis: int = -1) -> "Value":
        return self.apply("Unsqueeze", [axis])

    def count(self) -> "Value":
        """The length of the first axis."""
        return self.apply("Shape").apply("Gather", 0)

    def arange(self) -> "Value":
        return self.constant(0).apply("Range", self, 1)

    def output(self, name: str, dtype: type, shape: list[int | None]) -> "Value":
        self.graph.node.append(helper.make_node("Identity", [self.name], [name]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.graph.output.append(helper.make_tensor_value_info(name, element, shape))
        return Value(self.graph, name)

    __add__ = partialmethod(apply, "Add")
    __sub__ = partialmethod(apply, "Sub")
    __mul__ = partialmethod(apply, "Mul")
    __truediv__ = partialmethod(apply, "Div")
    __matmul__ = partialmethod(apply, "MatMul")
    __neg__ = partialmethod(apply, "Neg")
    __and__ = partialmethod(apply, "And")
    __or__ = partialmethod(apply, "Or")
    __invert__ = partialmethod(apply, "Not")
    __lt__ = partialmethod(apply, "Less")
    __gt__ = partialmethod(apply, "Greater")
    __ge__ = partialmethod(apply, "GreaterOrEqual")
