"""Scoring a trained model on labelled rows."""
