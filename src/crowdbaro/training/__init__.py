"""Networks and how they are trained: the only place that imports torch."""
