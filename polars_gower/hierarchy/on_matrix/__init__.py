"""The algorithms that hold a matrix of distances."""
