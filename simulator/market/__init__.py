"""The Mesa model, and a file for each stage of a round. Start at `step` in model.py."""
