"""Data sets, their labels and the targets made from them."""
