"""From a traced graph to the one that is handed over, which gives final answers."""

from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, compose, helper

from minbert.export.answers import add_answers
from minbert.export.nodes import Value
from minbert.export.switches import with_switches
from minbert.predict.onnx_backend import graph_output, output_name
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.store.stored import head_graphs

FURTHER_WINDOW = 2  # at the start of a row's attention mask: the row goes on with the text above it


def answered_tasks(spec: ModelSpec) -> list[str]:
    """Those that the main graph answers from tokens alone."""
    return [name for name in spec.tasks if name not in spec.tagging and not spec.extras(name).width]


def finish_graph(traced: ModelProto, spec: ModelSpec, path: Path) -> None:
    """Changes `traced`, and writes it at `path`. The graphs of heads must lie beside that."""
    graph, tasks = traced.graph, answered_tasks(spec)
    if spec.in_windows():
        shares = _window_shares(Value(graph, "attention_mask"))
        for name in (*tasks, EMBEDDING):
            head = onnx.load(path.with_name(head_graphs(spec)[name]))
            summaries = shares @ Value(graph, graph_output(spec, name))
            outputs = _through(head.graph, _in_rows(summaries, spec, name), name)
            outputs.output(output_name(name), np.float32, [None, spec.width(name)])
    embedding, answers = Value(graph, output_name(EMBEDDING)), []
    for name in tasks:
        vectors = _in_rows(embedding, spec, name)
        answers.append(add_answers(spec, name, Value(graph, output_name(name)), vectors))
    onnx.save(with_switches(traced, answers), path)


def finish_heads(spec: ModelSpec, folder: Path) -> None:
    """A task with extra columns gets its answers from its head's graph, without review marks."""
    for name, file in head_graphs(spec).items():
        if name not in (*answered_tasks(spec), EMBEDDING):
            head = onnx.load(folder / file)
            add_answers(spec, name, Value(head.graph, output_name(name)), None)
            onnx.save(head, folder / file)


def _window_shares(mask: Value) -> Value:
    """[texts, windows]: each window's share of its text's tokens."""
    is_first = (mask.apply("Gather", 0, axis=1) < FURTHER_WINDOW).cast(np.int64)
    texts = is_first.reduce("Sum").arange() + 1
    belongs = texts.expand().apply("Equal", is_first.apply("CumSum", 0))
    tokens = belongs.cast(np.float32) * (mask > 0).cast(np.float32).reduce("Sum")
    return tokens / tokens.reduce("Sum", keep=True)


def _in_rows(values: Value, spec: ModelSpec, name: str) -> Value:
    """[texts, width] to [rows, texts of a row, width]. An odd last text is paired with itself."""
    if name not in spec.apart:
        return values.expand(1)
    count = values.count()
    places = (((count + 1) / 2).arange() * 2).expand() + np.arange(2)
    return values.apply("Gather", places.apply("Min", count - 1))


def _through(head: GraphProto, summaries: Value, name: str) -> Value:
    """Copies a head's graph into that of `summaries`."""
    head, graph = compose.add_prefix_graph(head, f"{name}.head."), summaries.graph
    graph.node.append(helper.make_node("Identity", [summaries.name], [head.input[0].name]))
    graph.node.extend(head.node)
    graph.initializer.extend(head.initializer)
    return Value(graph, head.output[0].name)
