"""Dendrograms: building them, and cutting them into clusters."""
