"""The Mesa model, and a file for each stage of a round. It names no policy."""
