"""The types that pass between steps, the ground grid, pressure and zone readings. No clock and no I/O."""
