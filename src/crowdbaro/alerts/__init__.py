"""The alert state machine. No clock and no I/O."""
