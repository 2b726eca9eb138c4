"""Heads first: each text is encoded once, and a linear head is fitted on the kept vectors."""
