"""Matched-pair audits of judges, simulated or from a log of scores."""
