"""A graph with its big weights in 8 bits.

Each token's activations get a scale of their own, so a row's answer does not depend on its batch. ONNX
Runtime's quantizer has one scale for a whole batch, which is why it is not used.
"""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

LEVELS = 127  # on each side of 0
WEIGHT_LEVELS = 63  # without VNNI, x86 adds two 8-bit products in 16 bits, where the full range overflows
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_SMALLEST = np.float32(1e-12)  # scale, for a row of zeros


def quantized(source: Path, weights: Collection[str]) -> ModelProto:
    """`weights` are the names of tables that are gathered from, and of the right sides of products."""
    model = onnx.load(source)
    _Rewriter(model.graph, weights).rewrite()
    model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
    return model


def _rounded(weight: NDArray[np.float32], levels: int, axis: int) -> tuple[NDArray[np.int8], NDArray[Any]]:
    scales = (abs(weight).max(axis, keepdims=True) / levels).clip(min=_SMALLEST)
    return (weight / scales).round().astype(np.int8), scales.astype(np.float32)


class _Rewriter:
    def __init__(self, graph: GraphProto, weights: Collection[str]) -> None:
        self.graph, self.weights = graph, weights
        self.stored = {tensor.name: tensor for tensor in graph.initializer}
        self.makers = {name: node for node in graph.node for name in node.output}
        self.readers = Counter(name for node in graph.node for name in node.input)
        assert all(self.readers[name] for name in weights), "weights lost their names"
        self.nodes: list[NodeProto] = []
        self.made: set[str] = set()

    def rewrite(self) -> None:
        chains = {node.output[0]: chain for node in self.graph.node if (chain := self._chain_before(node))}
        replaced = {node.output[0] for chain in chains.values() for node in chain}
        for node in self.graph.node:
            name = node.output[0]
            if name in chains:
                self._parted_product(node, chains[name])
            elif name in replaced:
                continue
            elif node.op_type == "MatMul" and node.input[1] in self.weights:
                self._product(node.input[0], node.input[1], self._array(node.input[1]), name)
            elif node.op_type == "Gather" and node.input[0] in self.weights:
                self._lookup(node.input[0], node.input[1], name)
            else:
                self.nodes.append(node)
        read = {name for node in self.nodes for name in node.input}
        dropped = self.readers.keys() - read
        for field, kept in (
            ("node", self.nodes),
            ("initializer", [tensor for name, tensor in self.stored.items() if name not in dropped]),
            ("value_info", [value for value in self.graph.value_info if value.name not in dropped]),
        ):
            self.graph.ClearField(field)
            getattr(self.graph, field).extend(kept)

    def _chain_before(self, split: NodeProto) -> list[NodeProto]:
        """The product, sum and reshapes that make queries, keys and values for nothing but `split`."""
        chain, node = [], split
        while node.input and self.readers[node.input[0]] == 1 and node.input[0] in self.makers:
            node = self.makers[node.input[0]]
            chain.append(node)
            if node.op_type not in ("Reshape", "Add"):
                break
        steps = [step.op_type for step in (split, *chain)]
        fits = steps == ["Split", "Reshape", "Reshape", "Add", "MatMul"] and node.input[1] in self.weights
        return chain if fits else []

    def _parted_product(self, split: NodeProto, chain: list[NodeProto]) -> None:
        """Three products in place of one. The copy that this saves pays for half of the scaling."""
        (reshape, *_, add, product), count = chain, len(split.output)
        weights, biases = (np.split(self._array(node.input[1]), count, 1) for node in (product, add))
        divisors = self._constant(f"int8.parts.{count}", np.array([1, 1, count]))
        shape = self._add("Div", [reshape.input[1], divisors], f"{split.output[0]}.shape")
        for part, name in enumerate(split.output):
            y = self._product(
                product.input[0], f"{product.input[1]}.{part}", weights[part], f"{name}.product"
            )
            y = self._add("Add", [y, self._constant(f"{add.input[1]}.{part}", biases[part])], f"{name}.sum")
            self._add("Reshape", [y, shape], name)

    def _product(self, x: str, name: str, weight: NDArray[np.float32], out: str) -> str:
        whole, scales = _rounded(weight, WEIGHT_LEVELS, 0)
        rows, row_scales, zero = self._by_rows(x, len(weight))
        right, right_scales = (
            self._constant(f"{name}.int8", whole),
            self._constant(f"{name}.scales", scales[0]),
        )
        return self._add(
            "MatMulIntegerToFloat", [rows, right, row_scales, right_scales, zero], out, domain=_RUNTIME
        )

    def _by_rows(self, x: str, width: int) -> tuple[str, str, str]:
        """[tokens, width] as uint8, its scales as [tokens, 1], and the number that stands for 0."""
        rows, scales, zero = f"{x}.uint8", f"{x}.scales", self._constant("int8.zero", np.uint8(LEVELS + 1))
        if rows not in self.made:
            axis = self._constant("int8.axis", np.array([1]))
            high, low = (
                self._add(op, [x, axis], f"{x}.{op}", keepdims=0) for op in ("ReduceMax", "ReduceMin")
            )
            ends = [high, self._add("Neg", [low], f"{x}.Neg"), self._constant("int8.smallest", _SMALLEST)]
            share = self._constant("int8.share", np.float32(1 / LEVELS))
            steps = self._add("Mul", [self._add("Max", ends, f"{x}.Max"), share], f"{x}.steps")
            zeros = self._add("Expand", [zero, self._add("Shape", [steps], f"{x}.Shape")], f"{x}.zeros")
            self._add("QuantizeLinear", [x, steps, zeros], rows, axis=0)
            self._add("Unsqueeze", [steps, axis], scales)
            # Products for different outputs may share these, and a switch must know what it passes on.
            self.graph.value_info.append(
                helper.make_tensor_value_info(rows, TensorProto.UINT8, [None, width])
            )
            self.graph.value_info.append(helper.make_tensor_value_info(scales, TensorProto.FLOAT, [None, 1]))
        return rows, scales, zero

    def _lookup(self, table: str, ids: str, out: str) -> None:
        whole, scales = _rounded(self._array(table), LEVELS, 1)
        rows = self._add("Gather", [self._constant(f"{table}.int8", whole), ids], f"{out}.int8")
        steps = self._add("Gather", [self._constant(f"{table}.scales", scales), ids], f"{out}.steps")
        self._add("Mul", [self._add("Cast", [rows], f"{out}.float", to=TensorProto.FLOAT), steps], out)

    def _array(self, name: str) -> NDArray[np.float32]:
        return numpy_helper.to_array(self.stored[name])

    def _constant(self, name: str, values: Any) -> str:
        self.stored[name] = numpy_helper.from_array(np.asarray(values), name)
        return name

    def _add(self, operator: str, inputs: list[str], out: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [out], **attributes))
        self.made.add(out)
        return out
