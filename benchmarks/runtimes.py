"""The peers of an export: the same encoder in ONNX Runtime and in OpenVINO, each by its own best tools."""

import logging
import tempfile
from pathlib import Path

import torch

from benchmarks.contenders import PeerModel, sorted_prediction


def _traced(work, folder):
    """With the older tracer and plain attention, whose patterns both optimizers know."""
    model, path = PeerModel(work.encoder, [2]).eval(), Path(folder, "peer.onnx")
    model.encoder.set_attn_implementation("eager")
    example = dict(model.collate(model.collate.tokenizer([("a b", "c"), ("d", "e")])))
    axes = {name: {0: "rows", 1: "length"} for name in example}
    torch.onnx.export(
        model, (), path, kwargs=example, input_names=list(example), dynamic_axes=axes, dynamo=False
    )
    config, model.encoder = model.encoder.config, None
    return model, config, path


def onnx_prediction(work, int8=False):
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        model, config, path = _traced(work, folder)
        optimized = optimize_model(str(path), "bert", config.num_attention_heads, config.hidden_size)
        print("ONNX Runtime fused", {k: n for k, n in optimized.get_fused_operator_statistics().items() if n})
        optimized.save_model_to_file(str(path))
        if int8:
            floats = {"DefaultTensorType": 1}  # the types after a fused operator cannot be inferred
            quantize_dynamic(path, path, per_channel=True, reduce_range=True, extra_options=floats)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(path, options)
    types = {x.name: x.type.removeprefix("tensor(").removesuffix(")") for x in session.get_inputs()}
    return sorted_prediction(
        work,
        model,
        lambda batch: session.run(None, {k: batch[k].numpy().astype(t) for k, t in types.items()}),
    )


def openvino_prediction(work, int8=False):
    import nncf
    import openvino

    with tempfile.TemporaryDirectory() as folder:
        model, _, path = _traced(work, folder)
        graph = openvino.Core().read_model(path)
    if int8:
        batches = []
        sorted_prediction(
            work, model, lambda batch: batches.append({k: v.numpy() for k, v in batch.items()})
        )()
        graph = nncf.quantize(graph, nncf.Dataset(batches[::5]), model_type=nncf.ModelType.TRANSFORMER)
    compiled = openvino.compile_model(graph, "CPU", {"INFERENCE_NUM_THREADS": torch.get_num_threads()})
    return sorted_prediction(work, model, lambda batch: compiled({k: v.numpy() for k, v in batch.items()}))
