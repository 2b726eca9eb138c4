"""Finding themes in texts that have no labels: encode, group, name, and write a codebook."""
