"""Compiled loops, which give the model its speed and add nothing to its meaning.

Each stands in for a plain function in `market/` that is marked `@sped_up_by`. Read that twin
first: tests hold the two equal, and `NUMBA_DISABLE_JIT=1` runs the plain one.
"""
