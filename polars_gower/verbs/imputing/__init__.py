"""Filling nulls from the nearest rows."""
