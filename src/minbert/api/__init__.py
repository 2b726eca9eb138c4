"""The public functions and classes. Each returns a result, and the commands print it."""
