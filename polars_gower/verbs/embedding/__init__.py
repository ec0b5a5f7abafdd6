"""Coordinates for the rows."""
