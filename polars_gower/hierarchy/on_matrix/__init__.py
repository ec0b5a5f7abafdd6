"""The algorithms that hold a matrix of distances, one to a file."""
