"""`export`: write a model in another form, and keep it only if it answers as the original does."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from minbert.data.examples import Examples
from minbert.errors import MinbertError, import_extra, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.export import single_task
from minbert.export.contents import shareable, write_contents
from minbert.export.example import write_example
from minbert.export.graph import Padded, write_graphs
from minbert.model.folder import load_network
from minbert.predict.onnx_backend import OnnxBackend, import_runtime, padded
from minbert.predict.predictor import Backend, Predictor
from minbert.predict.torch_backend import load_predictor
from minbert.review.wording import say_reviews
from minbert.runtime import atomic
from minbert.runtime.console import say, warn
from minbert.runtime.seeding import borrowed_generators
from minbert.store.model import EMBEDDING, Export, ModelSpec
from minbert.store.stored import (
    GRAPH_FILE,
    WEIGHTS_FILE,
    checksum,
    read_spec,
    write_spec,
)
from minbert.tasks.kind import largest_difference
from minbert.text.packing import make_batches
from minbert.text.tokenizer import Texts

TOLERANCE = 1e-4
ROWS_COMPARED = 100  # of a task
MOST_BYTES = 2**31 - 2**24  # an ONNX file is one protobuf message
_NO_DEV = "Give each task a labelled file with --dev TASK=FILE, or go without the check with --unchecked."


class Written(NamedTuple):
    difference: float  # the largest, between the original's outputs and the fp32 export's
    details: Export


def export_onnx(
    folder: Path,
    out: Path,
    dev: Mapping[str, object],
    *,
    quantized: bool = False,
    unchecked: bool = False,
    known: ModelRows | None = None,
    encoding: str | None = None,
) -> Written:
    """`known` is for a model whose dev rows are in memory."""
    spec = _exportable(folder)
    promised = [name for name, review in spec.reviews.items() if review.threshold]
    if quantized and unchecked and promised:
        raise MinbertError(
            f"int8 changes confidences, so the threshold for the target precision of {quoted(promised)} must "
            "be fitted again on labelled rows. Leave out --unchecked, or --int8."
        )
    import_runtime("export")
    for module in ("onnx", "onnxscript"):
        import_extra(module, "export")
    known = known or ModelRows.of(folder)
    rows = {} if unchecked else _rows_to_check(known, dev, list(spec.tasks), encoding)
    if (folder / WEIGHTS_FILE).stat().st_size > MOST_BYTES:
        raise MinbertError(f"{folder} is over the 2 GB that an ONNX file can hold. Use a smaller encoder.")
    import onnx  # an extra, which the next three need too

    from minbert.export.finishing import finish_graph, finish_heads
    from minbert.export.int8_check import quantize_checked
    from minbert.export.sensitivity import by_sensitivity

    original = replace(load_predictor(folder, "cpu", "fp32"), spec=shareable(spec))
    known.require_recorded(original, {name: rows[name] for name in rows if name not in dev})
    details = Export(precision="fp32", checked_on_dev=bool(rows), source=checksum(folder / WEIGHTS_FILE))
    with atomic.new_folder(out) as draft:
        say("Tracing the model.")
        network, graph = Padded(load_network(folder, spec), spec), draft / GRAPH_FILE
        spec, dev_scores = original.spec, dict[str, Any]()
        write_graphs(network, graph)
        finish_heads(spec, draft)
        if not quantized:  # the quantizer does not look inside switches
            finish_graph(onnx.load(graph), spec, graph)
        texts = {name: _texts_to_compare(spec, name, rows.get(name)) for name in spec.tasks}
        embedded = {EMBEDDING: [row[:1] for row in next(iter(texts.values()))]}
        difference = _compare(original, OnnxBackend(graph, spec), texts | embedded)
        if quantized:
            batches = make_batches(original.tokenizer, texts, apart=spec.apart, max_tokens=1024)
            inputs = [padded(batch.tokens, np.arange(len(batch.tokens.lengths))) for batch in batches]
            ranked = by_sensitivity(network, inputs[:: -(-len(inputs) // 3)])
            kept, scores, dev_scores, reviews = quantize_checked(original, graph, ranked, known, rows, dev)
            details = details.model_copy(
                update={"precision": "int8", "kept_in_float": kept, "scores": scores}
            )
            spec = spec.with_reviews(reviews)
            say_reviews(reviews)
        spec = spec.model_copy(update={"export": details})
        write_contents(folder, draft, spec, dev_scores)
        write_example(draft, replace(original, spec=spec, backend=OnnxBackend(graph, spec)))
        write_spec(draft, spec)
    return Written(difference, details)


def export_task(
    folder: Path,
    out: Path,
    dev: Mapping[str, object],
    name: str,
    *,
    unchecked: bool = False,
    known: ModelRows | None = None,
    encoding: str | None = None,
) -> Written:
    spec = _exportable(folder)
    single_task.require_exportable(spec, name)
    if name in spec.reviews:
        warn(f"{name}: transformers gives no review or novelty. An ONNX export keeps the target precision.")
    rows = {} if unchecked else _rows_to_check(known or ModelRows.of(folder), dev, [name], encoding)
    original = load_predictor(folder, "cpu", "fp32")
    # transformers draws random weights before it loads ours.
    with atomic.new_folder(out) as draft, borrowed_generators(torch.device("cpu")):
        single_task.write_single_task(load_network(folder, spec), spec, original.tokenizer, name, draft)
        texts = {name: _texts_to_compare(spec, name, rows.get(name))}
        difference = _compare(original, single_task.TransformersBackend(draft, spec), texts)
    return Written(difference, Export(precision="fp32", checked_on_dev=bool(rows)))


def _rows_to_check(
    known: ModelRows, dev: Mapping[str, object], tasks: list[str], encoding: str | None
) -> dict[str, Examples]:
    rows = known.dev_or_given(dev, _NO_DEV, tasks, encoding)
    out_of_fold = known.out_of_fold({name: rows[name] for name in rows if name not in dev})
    for name, examples in rows.items():
        if name not in out_of_fold and (count := known.record.trained_on(name, examples.keys).sum()):
            warn(
                f"{name}: the model trained on {count:,} of the {len(examples):,} rows that check the export."
            )
    return rows


def _exportable(folder: Path) -> ModelSpec:
    spec = read_spec(folder)
    if spec.export:
        raise MinbertError(f"{folder} is already an export. Give the model that it was made from.")
    return spec


def _texts_to_compare(spec: ModelSpec, name: str, rows: Examples | None) -> list[Texts]:
    """Dev rows, and made-up ones from the shortest to the longest that the model reads."""
    sentence, parts = "The quick reply came two days late, and it was good. ", len(spec.tasks[name].text)
    made_up = [(sentence[:size] * times,) * parts for size, times in ((0, 0), (15, 1), (99, 1), (99, 99))]
    return made_up + (rows.sample(ROWS_COMPARED).texts if rows else [])


def _compare(original: Predictor, backend: Backend, texts: Mapping[str, list[Texts]]) -> float:
    differences = []
    for inputs in (texts, *({name: rows[-1:]} for name, rows in texts.items())):  # also a batch of one
        ours, theirs = (way.run(inputs).outputs for way in (original, replace(original, backend=backend)))
        for name in inputs:
            difference = largest_difference if name == EMBEDDING else original.spec.kinds[name].difference
            differences.append(difference(ours[name], theirs[name]))
            if not differences[-1] <= TOLERANCE:
                raise MinbertError(
                    f"The export's outputs for \"{name}\" differ from the model's by "
                    f"{differences[-1]:.2g}, over the {TOLERANCE:g} allowed, so it was not written."
                )
    return max(differences)
