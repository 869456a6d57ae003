"""Real judges: reading their logs, fitting their lifts, auditing them and measuring them live."""
