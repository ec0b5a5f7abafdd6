"""What the distance is, and the index that keeps it."""
