"""Matching without replacement, as a transport problem over the distinct rows."""
