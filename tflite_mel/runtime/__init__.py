"""Loads and runs models, with nothing but NumPy and an interpreter."""
