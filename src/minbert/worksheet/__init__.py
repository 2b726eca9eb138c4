"""The sheet in which people label rows beside a model's guesses. A guess and a label never share a cell."""
