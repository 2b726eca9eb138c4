"""What a run shows and records on its way. None of it changes what is learned."""
