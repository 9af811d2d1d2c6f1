"""The browser tool for labelling heads."""
