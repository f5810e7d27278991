"""Computes the float64 features that every back end is checked against, with no framing or transform of the IR."""
