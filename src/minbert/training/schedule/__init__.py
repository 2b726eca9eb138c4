"""What a step holds and how far it goes: the clock, samplers, weightings and the optimizer."""
