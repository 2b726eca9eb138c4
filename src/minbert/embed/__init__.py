"""Texts as vectors, and the rows that are alike."""
