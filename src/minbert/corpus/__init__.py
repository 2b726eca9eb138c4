"""All the rows of a run: read, split, and guarded against leaks."""
