"""Merge histories, labels and their scores."""
