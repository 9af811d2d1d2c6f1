"""Threads, schedules and shutdown: the only place that knows the wall clock."""
