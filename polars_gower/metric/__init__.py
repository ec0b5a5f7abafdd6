"""Distances between encoded rows: the kernel, the tile loop and sums."""
