"""What a stored model is: the shape of its encoder, its tasks, and the files of its folder."""
