"""A barometer for crowds."""
