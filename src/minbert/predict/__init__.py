"""From texts to answers, with torch or ONNX Runtime."""
