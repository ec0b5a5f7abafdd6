"""Flat clusters: finding them without a cut of the tree, and describing them."""
