"""Checks on the values of inferred columns. They can cause a message, and nothing else."""
