"""What each cluster is like."""
