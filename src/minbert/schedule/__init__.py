"""What a step holds and how far it goes: the clock, the samplers and the weightings of tasks."""
