"""Training the encoder by gradient steps: the loop, its optimizer, its log and its checkpoints."""
