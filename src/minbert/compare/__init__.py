"""Two models, or a model and a column, on the same rows."""
