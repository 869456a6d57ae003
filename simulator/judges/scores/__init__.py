"""Logs of scores: reading them, and the one estimator of lifts that every command uses."""
