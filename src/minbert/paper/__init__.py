"""What only the paper's course needs. Its settings are recipes, in `minbert/recipes`."""
