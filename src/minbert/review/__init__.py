"""Which answers a person should see: thresholds for a target precision, and novelty."""
