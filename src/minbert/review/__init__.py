"""Which answers a person should see: thresholds for a target precision, novelty, and tables that differ."""
