"""Sentences, tables, figures and the page, all made from stored results."""
