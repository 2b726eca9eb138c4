"""A model as ONNX, in fp32 or int8, or as a model for transformers."""
