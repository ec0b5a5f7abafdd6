"""Exact searches for near rows: the k-d tree, brute force, and the choice between them."""
