"""Finds the Spec that made some features. docs/matching.md gives the method."""
