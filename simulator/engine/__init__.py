"""Jobs, workers, clusters and resuming."""
