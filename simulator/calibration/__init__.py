"""Fitting evidence to a log of pairwise judgements."""
