"""Engines that run a model file, and the shipped weights."""
