"""Measurements. Run one as `python -m benchmarks.NAME --help`, with MINBERT_DATA naming the data's folder."""
