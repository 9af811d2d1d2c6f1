"""Fitting cameras, and pixels to metres."""
