"""`export`: write a model in another form, and keep it only if it answers as the original does."""

import shutil
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from minbert.data.examples import Examples
from minbert.errors import MinbertError, import_extra, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.evaluate.scores import run_and_score
from minbert.export import int8, single_task
from minbert.export.graph import Padded, write_graphs
from minbert.model.folder import load_network
from minbert.predict.onnx_backend import OnnxBackend, import_runtime, padded
from minbert.predict.predictor import Backend, Predictor
from minbert.predict.torch_backend import load_predictor
from minbert.review.threshold import with_threshold
from minbert.review.wording import say_reviews
from minbert.runtime import atomic
from minbert.runtime.console import counted, say, warn
from minbert.runtime.seeding import borrowed_generators
from minbert.store.model import EMBEDDING, Export, ModelSpec
from minbert.store.review import Review
from minbert.store.rows import RowRecord
from minbert.store.stored import (
    CARD_FILE,
    GRAPH_FILE,
    METRICS_FILE,
    SUMMARY_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    config_for_elsewhere,
    read_spec,
    stored_configs,
    write_spec,
)
from minbert.tasks.kind import Outputs, largest_difference
from minbert.tasks.resampling import Floats, Gain, resampled
from minbert.text.packing import make_batches
from minbert.text.tokenizer import Texts

TOLERANCE, MOST_LOSS = 1e-4, 0.01
ROWS_COMPARED, ROWS_SCORED = 100, 2000  # of a task
MOST_BYTES = 2**31 - 2**24  # an ONNX file is one protobuf message
_COPIED = (TOKENIZER_FILE, SUMMARY_FILE, METRICS_FILE, CARD_FILE)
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
    original = load_predictor(folder, "cpu", "fp32")
    if (folder / WEIGHTS_FILE).stat().st_size > MOST_BYTES:
        raise MinbertError(f"{folder} is over the 2 GB that an ONNX file can hold. Use a smaller encoder.")
    with atomic.new_folder(out) as draft:
        say("Tracing the model.")
        network, graph = Padded(load_network(folder, spec), spec), draft / GRAPH_FILE
        write_graphs(network, graph)
        if not quantized:  # the quantizer does not look inside them
            _add_switches(graph)
        texts = {name: _texts_to_compare(spec, name, rows.get(name)) for name in spec.tasks}
        embedded = {EMBEDDING: [row[:1] for row in next(iter(texts.values()))]}
        difference = _compare(original, OnnxBackend(graph, spec), texts | embedded)
        details, record = Export(precision="fp32", checked_on_dev=bool(rows)), known.stored
        if quantized:
            batches = make_batches(original.tokenizer, texts, apart=spec.apart, max_tokens=1024)
            inputs = [padded(batch.tokens, np.arange(len(batch.tokens.lengths))) for batch in batches]
            ranked = int8.by_sensitivity(network, inputs[:: -(-len(inputs) // 3)])
            details, moved, reviews = _quantize(original, graph, ranked, known, rows, given=dev)
            spec = spec.with_reviews(reviews)
            say_reviews(reviews)
            record = record and _with_outputs(record, rows, moved)
        if record:
            record.write(draft)
        for path in filter(Path.is_file, (folder / name for name in _COPIED)):
            shutil.copyfile(path, draft / path.name)
        for path in stored_configs(folder):
            (draft / path.name).write_bytes(config_for_elsewhere(path).encode())
        write_spec(draft, spec.model_copy(update={"export": details}))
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


def _add_switches(graph: Path) -> None:
    import_extra("minbert.export.switches", "export").add_switches(graph)


def _rows_to_check(
    known: ModelRows, dev: Mapping[str, object], tasks: list[str], encoding: str | None
) -> dict[str, Examples]:
    rows = known.dev_or_given(dev, _NO_DEV, tasks, encoding)
    out_of_fold = known.out_of_fold({name: own for name, own in rows.items() if name not in dev})
    for name, own in rows.items():
        if name not in out_of_fold and (count := known.record.trained_on(name, own.keys).sum()):
            warn(f"{name}: the model trained on {count:,} of the {len(own):,} rows that check the export.")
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
        ours, theirs = (own.run(inputs).outputs for own in (original, replace(original, backend=backend)))
        for name in inputs:
            difference = largest_difference if name == EMBEDDING else original.spec.kinds[name].difference
            differences.append(difference(ours[name], theirs[name]))
            if not differences[-1] <= TOLERANCE:
                raise MinbertError(
                    f"The export's outputs for \"{name}\" differ from the model's by "
                    f"{differences[-1]:.2g}, over the {TOLERANCE:g} allowed, so it was not written."
                )
    return max(differences)


def _quantize(
    original: Predictor,
    graph: Path,
    ranked: list[str],
    known: ModelRows,
    dev: Mapping[str, Examples],
    given: Collection[str],
) -> tuple[Export, dict[str, Outputs], dict[str, Review]]:
    """Keeps more and more weights in float until no task clearly loses too much.

    The model has trained on the rows of a cross-validated task, where int8 would flip nothing. So what int8
    changes in a row's outputs is added to its out-of-fold outputs. Those are given back too, and so are the
    thresholds for review, fitted again on what int8 answers.
    """
    source, kinds = graph.rename(graph.with_name("fp32.onnx")), original.spec.kinds
    out_of_fold = known.out_of_fold({name: rows for name, rows in dev.items() if name not in given})
    rows = {name: own if name in out_of_fold else own.sample(ROWS_SCORED) for name, own in dev.items()}
    exact = run_and_score(original, rows).outputs

    def scores(outputs: Mapping[str, Outputs]) -> dict[str, Floats]:
        return {n: resampled(kinds[n].scorer(outputs[n], own.labels), len(own)) for n, own in rows.items()}

    before = scores({**exact, **out_of_fold})
    for kept in dict.fromkeys(len(ranked) * sixteenths // 16 for sixteenths in (0, 1, 2, 4, 8)):
        say(f"Quantizing, with {kept} of {counted(len(ranked), 'weight')} kept in float.")
        int8.quantize(source, graph, ranked[kept:])
        _add_switches(graph)
        rounded = run_and_score(replace(original, backend=OnnxBackend(graph, original.spec)), rows).outputs
        moved = {
            name: kinds[name].shifted(own, exact[name], rounded[name]) for name, own in out_of_fold.items()
        }
        after = scores({**rounded, **moved})
        losses = [
            f'"{name}" from {before[name][0]:.3f} to {after[name][0]:.3f} on {len(own):,} rows'
            for name, own in rows.items()
            if loses_too_much(Gain.between(before[name], after[name]), len(own))
        ]
        if not losses:
            source.unlink()
            pairs = {name: (float(before[name][0]), float(after[name][0])) for name in rows}
            floats = tuple(ranked[:kept])
            details = Export(precision="int8", kept_in_float=floats, checked_on_dev=bool(rows), scores=pairs)
            return details, moved, _refitted(known, rows, {**rounded, **moved}, out_of_fold)
        say(f"That lowers {'; '.join(losses)}.")
    raise MinbertError(
        f"Even with half of the weights in float, int8 lowers {'; '.join(losses)}, so nothing was written. "
        f"A task may lose {MOST_LOSS}. Export without --int8, or give more rows with --dev TASK=FILE."
    )


def _refitted(
    known: ModelRows,
    rows: Mapping[str, Examples],
    outputs: Mapping[str, Outputs],
    out_of_fold: Collection[str],
) -> dict[str, Review]:
    reviews = {}
    for name, review in known.spec.reviews.items():
        if name in rows:
            own = rows[name]
            trained = (
                np.zeros(len(own), bool) if name in out_of_fold else known.record.trained_on(name, own.keys)
            )
            reviews[name] = with_threshold(review, known.spec.kinds[name], outputs[name], own, trained)
    return reviews


def loses_too_much(gain: Gain, rows: int) -> bool:
    """A loss must pass the limit, and be more than the luck of so many rows."""
    return -gain.value > MOST_LOSS and gain.is_clear_loss(rows)


def _with_outputs(record: RowRecord, rows: Mapping[str, Examples], moved: Mapping[str, Outputs]) -> RowRecord:
    changed = {
        n: replace(record.tasks[n], scored=rows[n].keys, out_of_fold=own, folds=None)
        for n, own in moved.items()
    }
    return replace(record, tasks=record.tasks | changed)
