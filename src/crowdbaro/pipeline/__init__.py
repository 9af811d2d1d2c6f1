"""From a source's frames or trajectories to readings and alert events."""
