"""How `init` tells each layout. The steps that then read it are in `data/layouts`."""
