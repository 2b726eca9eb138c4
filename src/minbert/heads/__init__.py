"""Heads on a frozen encoder: each text is encoded once, and linear heads are fitted on what is kept."""
