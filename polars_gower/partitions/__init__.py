"""Describing flat clusters: their medoids, silhouettes and mean distances."""
