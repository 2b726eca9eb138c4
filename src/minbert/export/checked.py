"""`export`: write a model in another form, and keep it only if it answers as the original does."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minbert.data.examples import Examples
from minbert.errors import MinbertError, import_extra
from minbert.export import int8, single_task
from minbert.export.graph import Padded, write_graph
from minbert.inference.evaluation import run_and_score
from minbert.inference.labelled import dev_or_given
from minbert.inference.onnx_backend import OnnxBackend, padded
from minbert.inference.predictor import Backend, Predictor
from minbert.inference.torch_backend import load_predictor
from minbert.model.folder import load_network
from minbert.runtime import atomic
from minbert.runtime.console import counted, say
from minbert.spec.model import EMBEDDING, Export, ModelSpec
from minbert.spec.stored import (
    CARD_FILE,
    GRAPH_FILE,
    METRICS_FILE,
    SPEC_FILE,
    SUMMARY_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    read_spec,
    stored_configs,
)
from minbert.text.packing import make_batches
from minbert.text.tokenizer import Texts

TOLERANCE, MOST_LOSS = 1e-4, 0.01
ROWS_COMPARED, ROWS_SCORED = 100, 2000  # of a task
MOST_BYTES = 2**31 - 2**24  # an ONNX file is one protobuf message
_COPIED = (TOKENIZER_FILE, SUMMARY_FILE, METRICS_FILE, CARD_FILE)
_NO_DEV = "Give each task a labelled file with --dev TASK=FILE, or go without the check with --unchecked."


class Exported(NamedTuple):
    difference: float  # the largest, between the original's outputs and the fp32 export's
    details: Export


def export_onnx(
    folder: Path, out: Path, dev: Mapping[str, str], *, quantized: bool = False, unchecked: bool = False
) -> Exported:
    spec = _exportable(folder, out)
    for module in ("onnx", "onnxscript", "onnxruntime"):
        import_extra(module, "export")
    rows = {} if unchecked else dev_or_given(folder, spec, dev, _NO_DEV)
    original = load_predictor(folder, "cpu", "fp32")
    if (folder / WEIGHTS_FILE).stat().st_size > MOST_BYTES:
        raise MinbertError(f"{folder} is over the 2 GB that an ONNX file can hold. Use a smaller encoder.")
    with atomic.new_folder(out) as draft:
        say("Tracing the model.")
        network, graph = Padded(load_network(folder, spec)), draft / GRAPH_FILE
        write_graph(network, graph)
        texts = {name: _texts_to_compare(spec, name, rows.get(name)) for name in spec.tasks}
        embedded = {EMBEDDING: [row[:1] for row in next(iter(texts.values()))]}
        difference = _compare(original, OnnxBackend(graph, spec), texts | embedded)
        details = Export(precision="fp32", checked_on_dev=bool(rows))
        if quantized:
            batches = make_batches(original.tokenizer, texts, apart=spec.apart, max_tokens=1024)
            inputs = [padded(batch.tokens, np.arange(len(batch.tokens.lengths))) for batch in batches]
            ranked = int8.by_sensitivity(network, inputs[:: -(-len(inputs) // 3)])
            details = _quantize(original, graph, ranked, rows)
        for path in filter(Path.is_file, [*(folder / name for name in _COPIED), *stored_configs(folder)]):
            shutil.copyfile(path, draft / path.name)
        exported = spec.model_copy(update={"export": details})
        atomic.write_text(draft / SPEC_FILE, exported.model_dump_json(indent=2) + "\n")
    return Exported(difference, details)


def export_task(
    folder: Path, out: Path, dev: Mapping[str, str], name: str, *, unchecked: bool = False
) -> Exported:
    spec = _exportable(folder, out)
    single_task.require_exportable(spec, name)
    rows = {} if unchecked else dev_or_given(folder, spec.with_only([name]), dev, _NO_DEV)
    original = load_predictor(folder, "cpu", "fp32")
    with atomic.new_folder(out) as draft:
        single_task.write_single_task(load_network(folder, spec), spec, original.tokenizer, name, draft)
        texts = {name: _texts_to_compare(spec, name, rows.get(name))}
        difference = _compare(original, single_task.TransformersBackend(draft, spec), texts)
    return Exported(difference, Export(precision="fp32", checked_on_dev=bool(rows)))


def _exportable(folder: Path, out: Path) -> ModelSpec:
    spec = read_spec(folder)
    if spec.export:
        raise MinbertError(f"{folder} is already an export. Give the model that it was made from.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise MinbertError(f"{out} is not an empty folder. Choose another --out, or delete it.")
    return spec


def _texts_to_compare(spec: ModelSpec, name: str, rows: Examples | None) -> list[Texts]:
    """Dev rows, and made-up ones from the shortest to the longest that the model reads."""
    sentence, parts = "The quick reply came two days late, and it was good. ", len(spec.tasks[name].text)
    made_up = [(sentence[:size] * times,) * parts for size, times in ((0, 0), (15, 1), (99, 1), (99, 99))]
    return made_up + (rows.sample(ROWS_COMPARED).texts if rows else [])


def _compare(original: Predictor, backend: Backend, texts: Mapping[str, list[Texts]]) -> float:
    differences = []
    for inputs in (texts, *({name: rows[-1:]} for name, rows in texts.items())):  # also a batch of one
        ours, theirs = (own.run(inputs).outputs for own in (original, replace(original, backend=backend)))
        for name in inputs:
            # Relative to the outputs where those are large, as a regression's may be in its own units.
            differences.append(
                float(abs(ours[name] - theirs[name]).max() / max(1, abs(ours[name]).max() / 20))
            )
            if not differences[-1] <= TOLERANCE:
                raise MinbertError(
                    f"The export's outputs for \"{name}\" differ from the model's by "
                    f"{differences[-1]:.2g}, over the {TOLERANCE:g} allowed, so it was not written."
                )
    return max(differences)


def _quantize(original: Predictor, graph: Path, ranked: list[str], dev: Mapping[str, Examples]) -> Export:
    """Keeps more and more weights in float until no task loses too much."""
    source = graph.rename(graph.with_name("fp32.onnx"))
    rows = {name: examples.sample(ROWS_SCORED) for name, examples in dev.items()}
    before = _scores(original, rows)
    for kept in dict.fromkeys(len(ranked) * sixteenths // 16 for sixteenths in (0, 1, 2, 4, 8)):
        say(f"Quantizing, with {kept} of {counted(len(ranked), 'weight')} kept in float.")
        int8.quantize(source, graph, ranked[kept:])
        after = _scores(replace(original, backend=OnnxBackend(graph, original.spec)), rows)
        losses = [
            f'"{name}" from {before[name]:.3f} to {after[name]:.3f} on {len(rows[name]):,} rows'
            for name in rows
            if not before[name] - after[name] <= MOST_LOSS
        ]
        if not losses:
            source.unlink()
            scores = {name: (before[name], after[name]) for name in rows}
            return Export(
                precision="int8", kept_in_float=tuple(ranked[:kept]), checked_on_dev=bool(rows), scores=scores
            )
        say(f"That lowers {'; '.join(losses)}.")
    raise MinbertError(
        f"Even with half of the weights in float, int8 lowers {'; '.join(losses)}, so nothing was written. "
        f"A task may lose {MOST_LOSS}. Export without --int8, or give more rows with --dev TASK=FILE."
    )


def _scores(predictor: Predictor, rows: Mapping[str, Examples]) -> dict[str, Any]:
    tasks = run_and_score(predictor, rows).scores["tasks"] if rows else {}
    return {name: task["score"] for name, task in tasks.items()}
