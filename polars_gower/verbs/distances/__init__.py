"""Pairs of rows, as a frame or as a matrix."""
