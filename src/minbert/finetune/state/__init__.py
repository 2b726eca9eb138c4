"""What a run keeps on its way, so that it can stop and go on."""
