"""Metrics, intervals and summaries that several studies share."""
