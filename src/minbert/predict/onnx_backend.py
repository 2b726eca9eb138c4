"""Predicting from an export, with ONNX Runtime and without torch."""

import os
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from minbert.errors import MinbertError, import_extra
from minbert.predict.predictor import Predictor
from minbert.runtime.cpus import cpu_limit
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.store.stored import GRAPH_FILE, SPEC_FILE, head_graphs, read_spec, read_tokenizer
from minbert.tasks.kind import Outputs
from minbert.text.packing import Batch, Indices, Packed

INPUTS = ("input_ids", "token_type_ids", "attention_mask")
WANTED = "wanted"  # an optional input, with a 1 for each output that is to be computed
HEAD_INPUTS = ("summaries", "extras")
# The tokens of a batch, and the padding that costs as much as one more run of the graph.
WITH_LAYERS, WITH_NO_LAYERS = (1024, 24), (4096, 400)


def output_name(task: str) -> str:
    return "sentence_embedding" if task == EMBEDDING else f"{task}_output"


def graph_output(spec: ModelSpec, task: str) -> str:
    """A task with a graph of its own for its head gets each sequence's summary from the main one."""
    return f"{output_name(task)}_summary" if task in head_graphs(spec) else output_name(task)


class OnnxBackend:
    def __init__(self, graph: Path, spec: ModelSpec) -> None:
        self.batch_tokens, self._padding = WITH_LAYERS if spec.shape.layers else WITH_NO_LAYERS
        self.session = _session(graph)
        self.heads = {task: _session(graph.with_name(file)) for task, file in head_graphs(spec).items()}
        tasks = [*spec.tasks, EMBEDDING] if spec.embeds else list(spec.tasks)
        self._names = {task: graph_output(spec, task) for task in tasks}
        found = {output.name: output.shape[-1:] for output in self.session.get_outputs()}
        switches = [value.name for value in self.session.get_overridable_initializers()]
        self._switched = list(found) if WANTED in switches else []  # release 1.0.0 computes them all
        widths = {task: found.get(name) for task, name in self._names.items()}
        widths |= {task: head.get_outputs()[0].shape[1:] for task, head in self.heads.items()}
        if set(self._names.values()) - set(found) or widths != {task: [spec.width(task)] for task in tasks}:
            raise MinbertError(f"{graph} does not match {SPEC_FILE}. Copy the export again.")

    def outputs(self, batch: Batch) -> dict[str, Outputs]:
        read = {task: batch.read_by(task) for task in batch.sequences if task in (*self.heads, *batch.tagged)}
        whole = {task: batch.only_windows(task) for task in batch.sequences if task not in read}
        outputs = self._run(batch.tokens, whole | {task: at[:, None] for task, (at, _) in read.items()})
        for task, (_, shares) in read.items():
            if task in batch.tagged:
                outputs[task] = outputs[task][batch.tagged[task].places]
                continue
            summaries = outputs[task] if shares is None else shares @ outputs[task]
            values = [summaries.reshape(*batch.sequences[task].shape, -1), batch.extras.get(task)]
            given = {name: x for name, x in zip(HEAD_INPUTS, values, strict=True) if x is not None}
            (outputs[task],) = self.heads[task].run([output_name(task)], given)
        return outputs

    def _run(self, tokens: Packed, sequences: Mapping[str, Indices]) -> dict[str, Outputs]:
        outputs: dict[str, Outputs] = {}
        for parts in (1, 2):  # the graph takes a pair that is read apart as two neighbouring rows
            asked = {task: rows for task, rows in sequences.items() if rows.shape[1] == parts}
            if not asked:
                continue
            # One number for each text or pair, in the order of their lengths.
            longest = {task: tokens.lengths[rows].max(1) for task, rows in asked.items()}
            keys = {t: longest[t] << 40 | rows[:, 0] << 20 | rows[:, -1] for t, rows in asked.items()}
            distinct, firsts = np.unique(np.concatenate(list(keys.values())), return_index=True)
            items = np.concatenate(list(asked.values()))[firsts]
            names = [self._names[task] for task in asked]
            wanted = {WANTED: np.isin(self._switched, names).astype(np.int64)} if self._switched else {}
            runs = [
                self.session.run(names, padded(tokens, group.ravel()) | wanted)
                for group in np.split(items, _cuts(distinct >> 40, self._padding))
            ]
            for task, values in zip(asked, zip(*runs, strict=True), strict=True):
                order = np.searchsorted(distinct, keys[task])
                if values[0].ndim == 2:
                    outputs[task] = np.concatenate(values)[order]
                else:  # for each token, which goes back without its padding
                    each, lengths = list(chain.from_iterable(values)), tokens.lengths[items[:, 0]]
                    outputs[task] = np.concatenate([each[i][: lengths[i]] for i in order])
        return outputs


def import_runtime(extra: str = "onnx") -> ModuleType:
    """ONNX Runtime with its telemetry off. By default it reports to Microsoft, from the moment it starts."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = import_extra("onnxruntime", extra)
    runtime.disable_telemetry_events()  # for older versions, and for a program that started it first
    return runtime


def _session(graph: Path) -> Any:
    runtime = import_runtime()
    options, threads = runtime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    # With 0 it pins a thread to each physical core, whichever cores this process was given.
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else cpu_limit() or 0
    if graph.name.startswith("head"):  # too small for threads of its own
        options.intra_op_num_threads = 1
    # A server needs the cores between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4  # errors come as exceptions
    try:
        return runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the library's have no common base
        raise MinbertError(f"{graph} is missing or damaged ({error}). Copy the export again.") from error


def padded(tokens: Packed, sequences: Indices) -> dict[str, Indices]:
    """The graph's inputs. Padding repeats the last token, which keeps the ranges of older int8 exports."""
    lengths, starts = tokens.lengths[sequences, None], (np.cumsum(tokens.lengths) - tokens.lengths)[sequences]
    places = np.arange(lengths.max())
    at = starts[:, None] + np.minimum(places, lengths - 1)
    arrays = tokens.ids[at], tokens.types[at], (places < lengths).astype(np.int64)
    return dict(zip(INPUTS, arrays, strict=True))


def _cuts(lengths: Indices, most_padding: int) -> list[int]:
    """Where to part rising lengths, so that one long text does not pad all the others."""
    cuts, padding = [0], 0
    for i in (np.flatnonzero(np.diff(lengths)) + 1).tolist():
        padding += (lengths[i] - lengths[i - 1]) * (i - cuts[-1])
        if padding > most_padding:
            cuts.append(i)
            padding = 0
    return cuts[1:]


def load_export(folder: Path, device: str = "auto", precision: str | None = None) -> Predictor:
    spec = read_spec(folder)
    assert spec.export
    if device.strip().lower() not in ("auto", "cpu") or precision not in (
        None,
        "auto",
        spec.export.precision,
    ):
        raise MinbertError(
            f"{folder} is an export, which runs on the CPU in {spec.export.precision}. For another device or "
            "precision, use the model that it was made from."
        )
    return Predictor(spec, read_tokenizer(folder, spec), OnnxBackend(folder / GRAPH_FILE, spec))
