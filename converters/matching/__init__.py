"""Finds the Spec that made some features. docs/matching.md gives the method."""

from .search import match

__all__ = ["match"]
