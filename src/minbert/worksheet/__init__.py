"""The sheet in which people confirm and correct a model's answers."""
