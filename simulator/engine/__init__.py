"""Jobs, workers, clusters, resuming and the results folder."""
