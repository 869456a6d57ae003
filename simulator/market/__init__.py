"""The Mesa model and a file for each stage of a round. Knows nothing of files or figures."""
