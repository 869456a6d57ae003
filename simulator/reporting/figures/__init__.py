"""Figures. They import matplotlib only when one is drawn."""
