"""What a run will do, with every default settled before any weights are downloaded."""
