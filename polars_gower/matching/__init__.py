"""Matching without replacement: which pairs to hand to SciPy's solvers, and in which form."""
