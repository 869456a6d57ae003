"""Tables, intervals and the results folder."""
