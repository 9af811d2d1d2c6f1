"""How well a model counts and locates. None of it needs torch."""
